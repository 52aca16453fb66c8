/* Makes long names fit. Each function returns a string to free. */
#pragma once

/* Drops template arguments from the inside out, then leading scopes, and only then the end. */
char *short_name_fit(const char *name, int width);
char *short_name_clip(const char *text, int width);
char *short_name_without_templates(const char *name);

#include "ptop/base/file.h"

#include "ptop/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void close_pointee(const int *descriptor)
{
	int error = errno;
	if (*descriptor >= 0)
		close(*descriptor);
	errno = error;
}

char *file_read_all(int descriptor, size_t limit, size_t *size)
{
	ARRAY(char) bytes = {0};
	for (*size = 0; *size <= limit;) {
		if (*size + 1 >= bytes.count)
			ARRAY_RESIZE(bytes, (uint32_t)MIN(*size * 2 + 4 * KIB, limit + 2));
		ssize_t length = read(descriptor, bytes.items + *size, bytes.count - *size - 1);
		if (length == 0)
			return bytes.items;
		if (length < 0)
			break;
		*size += (size_t)length;
	}
	int error = *size > limit ? EFBIG : errno;
	free(bytes.items);
	errno = error;
	return NULL;
}

__attribute__((format(printf, 1, 0))) static int open_formatted(const char *format,
                                                                va_list arguments)
{
	char path[PATH_MAX];
	vsnprintf(path, sizeof path, format, arguments);
	return open(path, O_RDONLY | O_CLOEXEC);
}

char *file_read_text(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_CLOSE int descriptor = open_formatted(format, arguments);
	va_end(arguments);

	size_t size;
	return descriptor < 0 ? NULL : file_read_all(descriptor, 256 * MIB, &size);
}

bool file_read_line(char *buffer, size_t size, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_CLOSE int descriptor = open_formatted(format, arguments);
	va_end(arguments);

	ssize_t length = descriptor < 0 ? 0 : read(descriptor, buffer, size - 1);
	buffer[MAX(length, 0)] = '\0';
	return length > 0;
}

bool file_write_all(int descriptor, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t length = write(descriptor, (const char *)bytes + done, size - done);
		if (length >= 0)
			done += (size_t)length;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

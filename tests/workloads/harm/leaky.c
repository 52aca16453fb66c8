/* leaky [leak]: for a sanitizer build, whose leak check traces the process as it exits. */
#include "harm.h"

NOINLINE void churn(bool leaks)
{
	for (int i = 0; i < 100; i++) {
		char *volatile block = malloc(100);
		burn_ms(1);
		if (!leaks)
			free(block);
	}
}

int main(int argc, char **argv)
{
	(void)argv;
	churn(argc > 1);
}

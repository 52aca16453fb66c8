/* A branching loop, whose lines gcov can count too. */
#include <stdio.h>

/* clang-format off */
static int classify(int n)
{
	if (n % 3 == 0 || n % 7 == 0) return 0;
	if (n % 5 == 0 && n % 2 == 0)
		return 1;
	return n % 2 ? 2 : 3;
}

int main(void)
{
	int sum = 0;
	for (int i = 0; i < 100; i++) {
		if (i % 4 == 0)
			sum += i;
		else if (i % 4 == 1)
			sum -= classify(i);
		else
			continue;
		int left = i % 5;
		while (left > 0)
			left--;
		do {
			sum++;
		} while (sum % 3);
		for (int j = 0; j < i % 3; j++) sum += j;
		switch (i % 8) {
		case 0:
			sum += 2;
			/* fall through */
		case 1:
			sum += 3;
			break;
		case 4:
			sum += 5;
			break;
		default:
			sum += 7;
		}
	}
	printf("%d\n", sum);
	return 0;
}
/* clang-format on */

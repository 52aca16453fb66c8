// Functions whose names alone do not tell them apart.
#include "workload.h"

static volatile long sink;

namespace shapes
{
struct Circle {
	NOINLINE void draw()
	{
		sink += 1;
	}
};

struct Square {
	NOINLINE void draw()
	{
		sink += 2;
	}
};

template <typename Number> NOINLINE void scale(Number by)
{
	sink += (long)by;
}
} // namespace shapes

NOINLINE void put(int value)
{
	sink += value;
}

NOINLINE void put(const char *text)
{
	sink += *text;
}

NOINLINE void risky(int n)
{
	if (n % 2)
		throw n;
	sink += n;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 10; i++) {
		shapes::Circle().draw();
		shapes::scale(i);
		shapes::scale(argc * 1.5);
		put(i);
		if (i < 3)
			shapes::Square().draw(), put(argv[0]);
		try {
			risky(i);
		} catch (int) {
		}
	}
	puts("done");
}

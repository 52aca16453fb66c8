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

struct Shared {
	NOINLINE virtual ~Shared()
	{
		sink += 3;
	}
};

// With a virtual base, clang's destructor for the whole object calls that for a part of one.
struct Heir : virtual Shared {
	NOINLINE ~Heir() override
	{
		sink += 4;
	}
};

NOINLINE void branch_out(int depth)
{
	sink++;
	if (!depth)
		return;
	branch_out(depth - 1);
	branch_out(depth - 1);
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 10; i++) {
		shapes::Circle().draw();
		shapes::scale(i);
		shapes::scale(argc * 1.5);
		put(i);
		Heir heir;
		if (i < 3)
			shapes::Square().draw(), put(argv[0]);
		try {
			risky(i);
		} catch (int) {
		}
	}
	branch_out(argc + 2);
	puts("done");
}

// Names that trip demanglers: C functions that look like type codes, and deep templates.
#include "workload.h"

extern "C" {
NOINLINE void a()
{
	BURN(100000);
}
NOINLINE void f()
{
	BURN(100000);
}
NOINLINE void i()
{
	BURN(100000);
}
}

template <typename T> struct Box {
	static NOINLINE void open()
	{
		BURN(100000);
	}
};

template <int depth> struct Nest {
	using type = Box<typename Nest<depth - 1>::type>;
};

template <> struct Nest<0> {
	using type = int;
};

int main(int argc, char **argv)
{
	auto lambda = []() __attribute__((always_inline))
	{
		BURN(100000);
	};
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		a();
		f();
		i();
		Nest<20>::type::open();
		lambda();
	}
}

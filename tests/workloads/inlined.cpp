// Everything is inlined into main, so a symbol-level profiler says "main 100%".
#include "workload.h"

namespace physics
{

template <typename T> struct Solver {
	__attribute__((always_inline)) void collide()
	{
		BURN(50000);
	}
	__attribute__((always_inline)) void integrate()
	{
		BURN(20000);
		BURN(10000);
	}
	__attribute__((always_inline)) void step()
	{
		collide();
		integrate();
	}
};

} // namespace physics

INLINE void render()
{
	BURN(20000);
}

int main(int argc, char **argv)
{
	physics::Solver<double> solver;
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		solver.step();
		render();
	}
	print_truth("collide", 5, 10);
	print_truth("integrate", 3, 10);
	print_truth("render", 2, 10);
}

// Runs ten of the linked parts, spread over the program.
#include "workload.h"
#include <functional>
#include <vector>

std::vector<std::function<void()>> &parts()
{
	static std::vector<std::function<void()>> all;
	return all;
}

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;)
		for (size_t i = 0; i < 10; i++)
			parts()[i * parts().size() / 10]();
}

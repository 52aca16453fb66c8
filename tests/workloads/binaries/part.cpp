// A unit with megabytes of DWARF. The benchmark links it many times over, with its symbols local.
#include "workload.h"
#include <functional>
#include <map>
#include <regex>
#include <vector>

extern std::vector<std::function<void()>> &parts();

INLINE void innermost()
{
	BURN(200000); /* the hot line */
}

static NOINLINE void hot_part()
{
	static const std::regex word("[a-z]+");
	static std::map<std::string, int> counts;
	counts["word"] += std::regex_match("word", word);
	innermost();
}

static const auto &added = parts().emplace_back(hot_part);

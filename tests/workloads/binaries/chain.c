/* Three levels of inlining over three headers, called from two lines at 3:1. */
#include "outer.h"

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		outer(30000); /* heavy call */
		outer(10000); /* light call */
	}
}

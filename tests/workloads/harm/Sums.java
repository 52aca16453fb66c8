import java.util.TreeMap;
import java.util.stream.IntStream;

/** Threads, garbage, and null checks that the JVM makes by catching SIGSEGV. */
public class Sums {
	static long sum(int seed) {
		TreeMap<Integer, String> map = new TreeMap<>();
		long sum = 0;
		for (int i = 0; i < 100000; i++) {
			map.put((i * 31 + seed) % 5003, i % 997 == 0 ? null : Integer.toString(i));
			try {
				sum += map.get(i % 5003).length();
			} catch (NullPointerException missing) {
				sum++;
			}
		}
		return sum;
	}

	public static void main(String[] arguments) {
		System.out.println(IntStream.range(0, 4).parallel().mapToLong(Sums::sum).sum());
	}
}

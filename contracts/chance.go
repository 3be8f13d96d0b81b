package contracts

import "math"

// significance is the probability below which a difference is not put down to chance.
const significance = 0.001

// beyondChance reports whether something that never happened in before samples,
// and then happened in hits of after samples, is a real change. It is Fisher's
// exact test, one-sided: the chance that all the hits fall among the later
// samples if both come from the same source.
func beyondChance(before, hits, after int) bool {
	return logChoose(after, hits)-logChoose(before+after, hits) < math.Log(significance)
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// judge gives the severity of something that never happened in before samples
// and has now happened in hits of after.
func judge(before, hits, after int) Severity {
	if hits >= after || beyondChance(before, hits, after) {
		return Breaking
	}
	return Warning
}

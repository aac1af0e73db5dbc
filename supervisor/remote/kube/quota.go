package kube

import (
	"math"
	"strconv"
	"strings"
)

// aboveQuota reads "exceeded quota: q, requested: cpu=4,pods=1, used: …, limited: cpu=2,pods=5", and reports whether
// the request would not fit if nothing else ran. A limit of zero is taken for a pause.
func aboveQuota(said string) bool {
	limits := amounts(said, "limited: ")
	for name, requested := range amounts(said, "requested: ") {
		if limit := limits[name]; limit > 0 && requested > limit {
			return true
		}
	}
	return false
}

func amounts(said, heading string) map[string]float64 {
	_, rest, _ := strings.Cut(said, heading)
	pairs, _, _ := strings.Cut(rest, " ")
	found := map[string]float64{}
	for pair := range strings.SplitSeq(pairs, ",") {
		name, text, _ := strings.Cut(pair, "=")
		found[name] = quantity(text)
	}
	return found
}

// quantity is the value of "500m" or "4Gi", and zero for what is none.
func quantity(text string) float64 {
	number := strings.TrimRight(text, "mkKMGTPEi")
	value, _ := strconv.ParseFloat(number, 64)
	switch suffix := text[len(number):]; {
	case suffix == "":
		return value
	case suffix == "m":
		return value / 1000
	case strings.HasSuffix(suffix, "i"):
		return value * math.Pow(1024, float64(strings.Index(" KMGTPE", suffix[:1])))
	default:
		return value * math.Pow(1000, float64(strings.Index(" kMGTPE", suffix[:1])))
	}
}

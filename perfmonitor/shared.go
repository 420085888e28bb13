package perfmonitor

import (
	"slices"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// mergeSharedPEs returns the resources as the hardware has them: the n-th PE of each
// domain that takes a turn on the shared array is the same PE, which is of no domain.
func mergeSharedPEs(t trace.Tally) []ResourceStats {
	var others, pes []trace.Counts
	seen := map[string]int{}
	for _, c := range t.Counts {
		domain := c.Resource.Domain
		if c.Resource.Kind != kindPE || !slices.Contains(t.SharedBy, domain) {
			others = append(others, c)
			continue
		}
		c.Resource.Domain = ""
		if n := seen[domain]; n < len(pes) {
			addCounts(&pes[n], &c)
		} else {
			pes = append(pes, c)
		}
		seen[domain]++
	}
	var resources []ResourceStats
	for _, c := range slices.Concat(pes, others) {
		resources = append(resources, analyseResource(&c, t.Ticks, max(t.Jobs, 1)))
	}
	return resources
}

func describeSharing(domains []string) string {
	return words.Some(domains, listedInPart) + " take turns on one array: each has its part of the PEs' time, and the totals count a PE once"
}

//go:build !amd64 || purego

package lanes

var (
	vectorCasts, vectorProducts map[[2]Kind]kernel
	vectorScans                 map[Kind]kernel
)

func vectorized(sets map[Kind]*opSet) map[Kind]*opSet { return sets }

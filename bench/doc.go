// Package bench holds systole's benchmarks, each beside the baseline that its
// target is a ratio to. Run them with
//
//	go test -bench . ./bench
//
// Every benchmark checks that its events arrived. docs/performance.md has the figures.
package bench

// Package domainflow simulates systems of recurrence equations on arrays of
// processing elements (PEs), computing every value.
//
// A [Program] injects data into a lattice, evolves it through its equations and
// ejects the results. A [Plan] is a program with its data and a [Mapping], which
// gives each lattice point a tick and a PE. Running a plan gives a [Result], and
// records every event if it is given a [trace.Recorder]:
//
//	program, err := domainflow.Load("matmul", domainflow.LoadOptions{Params: map[string]float64{"N": 64}})
//	plan, err := program.Plan(domainflow.Config{Mapping: domainflow.Mapping{Array: []int{8, 8}}})
//	result, err := plan.Run(ctx, nil)
//
// Whatever can be refused is refused by Load or Plan, before anything runs. The
// same plan gives the same events in the same order on every machine.
//
// [Program.Estimate] gives the figures of a run without computing its values, and
// [Program.ExploreWith] compares those of many mappings.
package domainflow

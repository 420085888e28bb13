// Package perfmonitor measures a simulator: what its resources did, where its
// wall time went, and how fast it runs.
//
// A [PerfMonitor] counts the jobs that arrive at each resource and that it
// completes. A [Snapshot] holds what follows from those counts by operational
// analysis: utilization, throughput, queue lengths, the bottleneck and bounds.
//
//	m := perfmonitor.NewPerfMonitor("server")
//	disk := m.Handle(trace.Resource{Name: "disk"})
//	disk.Arrival(3)
//	disk.Completion(8)
//	err := m.Snapshot().WriteTable(os.Stdout)
//
// A job that arrives at tick 3 and completes at tick 8 is present in the five
// ticks 3 to 7. A completion may be reported as soon as its time is known, so
// calls need not be in time order, but a resource's arrivals must be in order
// among themselves, and so must its completions. A call that breaks this rule
// is an [Anomaly].
//
// Jobs with ids ([Handle.JobArrival]) may complete in any order, and have their
// latencies counted. [Handle.SetServers] declares a resource that serves several
// jobs at once.
//
// [FromTrace] and [Analyze] give the same figures from a trace, and [Visits] each
// job's time at each resource. A [Timeline] rolls up a trace's operations, and a
// [Trial] times any function.
package perfmonitor

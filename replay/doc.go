// Package replay turns a trace into InfluxDB points, and accounts for each one.
//
// [Write] and [WriteFile] produce line protocol. [Send] loads it into InfluxDB
// 1.x, 2.x or 3, and then counts what the server holds.
//
// The [Element] schema has a measurement for each element:
//
//	A(1\,1),kind=compute,lp=(1\,1\,2),pe=[1][2],re=a,run=r1 value=2 2
//
// The [Compact] schema has one measurement and few series, for large traces:
//
//	ev,kind=compute,re=a,run=r1 elem="A(1,1)",pe="[1][2]",i=1i,j=1i,k=2i,tick=2i,value=2 2000039
//
// An integer goes in the field int_value, or past int64 in the string field
// uint_value. NaN, an infinity and the unknown value go in the string field
// nonfinite. Arrivals and completions go in the measurement systole_job, and the
// summary of the run in systole_run, systole_resource, systole_interval,
// systole_operation and systole_loss.
//
// Given a reader from [trace.Follow], a replay goes on while the trace grows.
//
// InfluxDB silently merges points that share series and time. No two points of
// a replay do, and neither series nor time depends on the filter. So a replay
// can be repeated, whole or in parts, and changes nothing that is already there.
package replay

// Package viewer shows a trace: as a page served on loopback ([Serve]), as that
// page in one file ([WriteHTML]), or as text for a terminal ([WriteGrid] and
// [WriteHeatMap]).
//
// The page is embedded in the program and loads nothing from anywhere else. The
// requests that it makes of its server are private, and change between releases.
package viewer

package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// How far the heap may grow between two collections of garbage, in percent.
const (
	usualGrowth = 100
	// What is live while traffic is read is mostly bodies, which cost the collector nothing to go through.
	readingGrowth = 60
	// Ending a recording makes large tables, which fit none of the gaps that reading left.
	endingGrowth = 20
)

// largeHeap is the size from which memory counts for more than the time to collect it.
const largeHeap = 64 << 20

// collectAt sets the heap's growth, unless the person has set GOGC.
func collectAt(growth int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(growth)
	}
}

func heapSize() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// startWithoutCollecting doubles the heap's room for a second. Starting a server
// takes just enough memory to set off the first collection, which would find little to free.
func startWithoutCollecting() {
	collectAt(2 * usualGrowth)
	time.AfterFunc(time.Second, func() { collectAt(usualGrowth) })
}

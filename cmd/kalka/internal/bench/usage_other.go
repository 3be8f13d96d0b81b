//go:build !unix

package main

import (
	"os"
	"time"
)

// These only let the package compile: without getrusage, the command refuses to run.

func peakMemory(*os.ProcessState) int64 { return 0 }

func ownCPU() time.Duration { return 0 }

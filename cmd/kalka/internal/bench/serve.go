package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"0"}}}` + "\n"
	listTools  = `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}` + "\n"
)

func (b *bench) measureServe() error {
	var tools int
	costs, err := compete(20*b.runs,
		func() (c cost, err error) {
			c, tools, err = startUp(b.command("kalka", "serve", "tbank"))
			return c, err
		},
		func() (cost, error) {
			c, _, err := startUp(b.command("emptyserver"))
			return c, err
		})
	if err != nil {
		return err
	}
	b.heading("kalka serve tbank, from its start to the list of its %d tools", tools)
	b.ratio("elapsed time / an empty go-sdk server's", costs[0].wall, costs[1].wall, 3)
	b.ratio("CPU time / an empty go-sdk server's", costs[0].cpu, costs[1].cpu, noTarget)
	return nil
}

// startUp runs a server until it has listed its tools, and counts them.
func startUp(cmd *exec.Cmd) (c cost, tools int, err error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return c, 0, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return c, 0, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return c, 0, err
	}
	line, err := converse(in, bufio.NewReader(out), initialize, listTools)
	wall := time.Since(start)
	if err := errors.Join(err, in.Close(), cmd.Wait()); err != nil {
		return c, 0, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	var answer struct {
		Result struct {
			Tools []struct{} `json:"tools"`
		} `json:"result"`
	}
	if json.Unmarshal(line, &answer) != nil || answer.Result.Tools == nil {
		return c, 0, fmt.Errorf("%s listed no tools: %.200s", cmd, line)
	}
	return costOf(cmd.ProcessState, wall), len(answer.Result.Tools), nil
}

// converse waits for a line after each request, and returns the last.
func converse(in io.Writer, out *bufio.Reader, requests ...string) (line []byte, err error) {
	for _, request := range requests {
		if _, err := io.WriteString(in, request); err != nil {
			return nil, err
		}
		if line, err = out.ReadBytes('\n'); err != nil {
			return nil, err
		}
	}
	return line, nil
}

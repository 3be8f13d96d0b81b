package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// callsPerRun is how many tool calls are timed together.
	callsPerRun = 600
	// maxCallGrowth is the most that a call's CPU time may grow in a pack of ten times the size.
	maxCallGrowth = 1.5
)

// A servedForm is a form of routes with two of its tools, a read and a write that needs it.
type servedForm struct {
	name             string
	make             func(n int) madeAPI
	read, readArgs   string
	write, writeArgs string
}

var servedForms = []servedForm{
	{
		name: "routes under one parent", make: siblingRoutes,
		read: "get_shop_" + word(7), readArgs: `{}`,
		write: "post_shop_" + word(7) + "_items", writeArgs: `{"body":{"quantity":1}}`,
	},
	{
		name: "routes with ids and links", make: linkedRoutes,
		read: "get_" + word(7), readArgs: `{"` + word(7) + `_id":"100007"}`,
		write: "put_" + word(7), writeArgs: `{"` + word(7) + `_id":"100007","changes":{"open":false}}`,
	},
	{
		name: "calls of one RPC endpoint", make: rpcRoutes,
		read: word(7) + "_get", readArgs: `{"body":{"params":{"quantity":1}}}`,
		write: word(7) + "_update", writeArgs: `{"body":{"params":{"quantity":1}}}`,
	},
}

// measureCalls times tool calls on two packs that are alike but for their size.
func (b *bench) measureCalls(f servedForm) error {
	const small, large = 300, 3000
	shop := httptest.NewServer(answersOf(f.make(small)))
	defer shop.Close()
	var contenders []func() (cost, error)
	for _, n := range []int{small, large} {
		api := f.make(n)
		for i, e := range api.before {
			api.before[i].URL = strings.Replace(e.URL, scaleOrigin, shop.URL, 1)
		}
		w, err := b.newWorkshop(fmt.Sprint("served", n), api)
		if err != nil {
			return err
		}
		p, err := w.makePack("--save-session")
		if err != nil {
			return err
		}
		if len(p.Contracts) != n {
			return fmt.Errorf("%d routes gave %d contracts", n, len(p.Contracts))
		}
		serve := func() *exec.Cmd { return w.command("serve", "./shop", "--allow-write", f.write) }
		contenders = append(contenders,
			func() (cost, error) {
				c, _, err := startUp(serve())
				return c, err
			},
			func() (cost, error) { return timeCalls(serve(), f.read, f.readArgs) },
			func() (cost, error) { return timeCalls(serve(), f.write, f.writeArgs) })
	}
	costs, err := compete(b.runs, contenders...)
	if err != nil {
		return err
	}
	b.heading("Tool calls over stdio at %d %s, against %d", large, f.name, small)
	b.ratio("from the start to the list of tools", costs[3].cpu, costs[0].cpu, maxGrowth)
	b.ratio("a read", costs[4].cpu, costs[1].cpu, maxCallGrowth)
	b.ratio("a write, with the read that it needs", costs[5].cpu, costs[2].cpu, maxCallGrowth)
	return nil
}

// answersOf returns a service that gives the recorded answer to each method and path.
func answersOf(api madeAPI) http.HandlerFunc {
	answers := map[string]string{}
	for _, e := range api.before {
		answers[cmp.Or(e.Method, http.MethodGet)+e.URL] = e.Answer
	}
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answers[r.Method+scaleOrigin+r.URL.Path])
	}
}

// timeCalls starts a server, and returns what one call of a tool costs it once it has answered a first.
func timeCalls(cmd *exec.Cmd, tool, args string) (_ cost, err error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return cost{}, err
	}
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return cost{}, err
	}
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	defer func() {
		if err = errors.Join(err, in.Close(), cmd.Wait()); err != nil {
			err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
		}
	}()
	out := bufio.NewReader(pipe)
	if _, err := converse(in, out, initialize, listTools); err != nil {
		return cost{}, err
	}
	var start time.Duration
	for i := range 1 + callsPerRun {
		if err := callTool(in, out, 3+i, tool, args); err != nil {
			return cost{}, err
		}
		if i > 0 {
			continue
		}
		if start, err = runningCPU(cmd.Process.Pid); err != nil {
			return cost{}, err
		}
	}
	end, err := runningCPU(cmd.Process.Pid)
	return cost{cpu: (end - start) / callsPerRun}, err
}

// callTool makes a call, which must succeed.
func callTool(in io.Writer, out *bufio.Reader, id int, tool, args string) error {
	request := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", id, tool, args)
	line, err := converse(in, out, request)
	if err != nil {
		return err
	}
	var answer struct {
		Result *struct {
			IsError bool `json:"isError"`
		} `json:"result"`
	}
	if json.Unmarshal(line, &answer) != nil || answer.Result == nil || answer.Result.IsError {
		return fmt.Errorf("%s failed: %.500s", tool, line)
	}
	return nil
}

package main

import (
	"bufio"
	"bytes"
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

// callsPerRun is how many tool calls are timed together.
const callsPerRun = 300

// measureCalls times tool calls on two packs that are alike but for their size.
func (b *bench) measureCalls() (err error) {
	const small, large = 300, 3000
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet {
			fmt.Fprint(w, cartAnswer)
		} else {
			fmt.Fprint(w, `{}`)
		}
	}))
	defer shop.Close()
	readTool, writeTool := "get_shop_"+word(7), "post_shop_"+word(7)+"_items"
	var contenders []func() (cost, error)
	var started []time.Duration
	for _, n := range []int{small, large} {
		api := siblingRoutes(n)
		for i, e := range api.before {
			api.before[i].URL = strings.Replace(e.URL, scaleOrigin, shop.URL, 1)
		}
		w, err := b.newWorkshop(fmt.Sprint("served", n), api)
		if err != nil {
			return err
		}
		if _, err := w.makePack(); err != nil {
			return err
		}
		serve := func() *exec.Cmd { return w.command("serve", "./shop", "--allow-write", writeTool) }
		costs, err := compete(b.runs, func() (cost, error) {
			c, tools, err := startUp(serve())
			if err == nil && tools != n/2+1 {
				err = fmt.Errorf("%d routes gave %d tools", n, tools)
			}
			return c, err
		})
		if err != nil {
			return err
		}
		started = append(started, costs[0].cpu)
		contenders = append(contenders,
			func() (cost, error) { return timeCalls(serve(), readTool, `{}`) },
			func() (cost, error) { return timeCalls(serve(), writeTool, `{"body":{"quantity":1}}`) })
	}
	costs, err := compete(b.runs, contenders...)
	if err != nil {
		return err
	}
	b.heading("Tool calls over stdio at %d routes, against %d", large, small)
	b.ratio("from the start to the list of tools", started[1], started[0], maxGrowth)
	b.ratio("a read", costs[2].cpu, costs[0].cpu, 1.5)
	b.ratio("a write, with the read that it needs", costs[3].cpu, costs[1].cpu, 1.5)
	return nil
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

package browser

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/contracts"
)

// What a Tab and a keeper say to each other before DevTools begins, a line of JSON each.
type (
	settings struct {
		Path     string   `json:"path"`
		Profile  string   `json:"profile"`
		Headless bool     `json:"headless"`
		Upstream string   `json:"upstream"`
		Roots    [][]byte `json:"roots"`
	}
	hello struct {
		Upstream string   `json:"upstream"`
		Roots    [][]byte `json:"roots"`
		Hosts    []string `json:"hosts"`
		Dismiss  bool     `json:"dismiss"` // a capture wants the profile
	}
	welcome struct {
		Error    string `json:"error"`
		Headless bool   `json:"headless"`
	}
)

func writeLine[T any](w io.Writer, message T) error {
	line, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

func readLine[T any](r *bufio.Reader, message *T) error {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, message)
}

// covers reports whether host is among hosts, which are names, "*.domain" or "*".
func covers(hosts []string, host string) bool {
	return slices.Contains(hosts, "*") || contracts.MatchAnyHost(hosts, host)
}

// A link is a Tab's connection to a browser.
type link struct {
	conn     *devtools.Conn
	headless bool
	leave    func() // ends the link
}

// join links to the keeper of the profile, which it starts if there is none.
func join(ctx context.Context, o Options, hosts []string) (l *link, err error) {
	p, err := openProfile(o.Profile)
	if err != nil {
		return nil, err
	}
	s := settings{Profile: string(p), Headless: o.Headless}
	if u := o.Upstream; u != nil {
		s.Upstream = u.Scheme + "://" + u.Host
	}
	for _, root := range o.ExtraRoots {
		s.Roots = append(s.Roots, root.Raw)
	}
	err = p.withOwner(ctx, func(ctx context.Context, who *owner) error {
		if who == nil {
			if s.Path, err = Find(o.Path); err != nil {
				return err
			}
			done, err := startKeeper(ctx, s)
			if err != nil {
				return err
			}
			defer done()
			if who, err = p.owner(); who == nil {
				return errors.Join(errors.New("the browser ended as soon as it had started"), err)
			}
		}
		if who.Socket == "" {
			return errCapturing(who)
		}
		l, err = greet(ctx, who.Socket, hello{Upstream: s.Upstream, Roots: s.Roots, Hosts: hosts})
		return err
	})
	return l, err
}

// startKeeper returns once the keeper's browser is up. The keeper stays until done
// is called, and after that for as long as it has guests.
func startKeeper(ctx context.Context, s settings) (done func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, to run the browser from it: %w", err)
	}
	cmd := exec.Command(self, keeperArgument)
	cmd.Env, cmd.Dir = append(os.Environ(), keeperVariable+"=1"), os.TempDir()
	detach(cmd)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the browser's keeper: %w", err)
	}
	done = func() {
		_ = stdin.Close()
		go func() { _ = cmd.Wait() }()
	}
	defer context.AfterFunc(ctx, func() { _ = stdin.Close() })() // which ends the keeper, and so the read

	var w welcome
	if err = writeLine(stdin, s); err == nil {
		err = readLine(bufio.NewReader(stdout), &w)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("the browser's keeper did not start: %w", err)
	case w.Error != "":
		err = errors.New(w.Error)
	default:
		return done, nil
	}
	done()
	return nil, err
}

// callKeeper sends h, on a connection that closes with ctx until keep is called.
func callKeeper(ctx context.Context, socket string, h hello) (conn *net.UnixConn, keep func() bool, err error) {
	conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return nil, nil, err
	}
	_ = writeLine(conn, h) // a failure shows in the next read
	return conn, context.AfterFunc(ctx, func() { _ = conn.Close() }), nil
}

func greet(ctx context.Context, socket string, h hello) (*link, error) {
	conn, keep, err := callKeeper(ctx, socket, h)
	if err != nil {
		return nil, errOwnerChanging
	}
	var w welcome
	err = readLine(bufio.NewReader(conn), &w) // the keeper says no more until it is asked
	if kept := keep(); err != nil || !kept {
		_ = conn.Close()
		return nil, errOwnerChanging
	}
	if w.Error != "" {
		_ = conn.Close()
		return nil, errors.New(w.Error)
	}
	l := &link{conn: devtools.New(chromedp.NewPipeConn(conn, conn)), headless: w.Headless}
	l.leave = func() {
		defer l.conn.Close()
		_ = conn.CloseWrite()
		select {
		case <-l.conn.Done():
		case <-time.After(2 * exitTimeout):
		}
	}
	return l, nil
}

// dismissKeeper asks a keeper to give up the profile, and waits until it hangs up.
func dismissKeeper(ctx context.Context, socket string) {
	if conn, keep, err := callKeeper(ctx, socket, hello{Dismiss: true}); err == nil {
		_, _ = io.Copy(io.Discard, conn)
		keep()
		_ = conn.Close()
	}
}

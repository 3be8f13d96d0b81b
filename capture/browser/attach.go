package browser

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chromedp/chromedp/remote"
	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/capture/browser/internal/relay"
)

const howToDebug = "start the browser with --remote-debugging-port=9222 and a --user-data-dir of its own, " +
	"then attach to 127.0.0.1:9222 or to that folder"

// attach links to a browser that the person has opened to debugging.
func attach(ctx context.Context, where string) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout) // the browser may ask the person first
	defer cancel()
	socket, err := debuggingSocket(ctx, where)
	if err != nil {
		return nil, fmt.Errorf("cannot attach to the browser: %w; %s", err, howToDebug)
	}
	transport, err := remote.DialContext(ctx, socket.String())
	if err != nil {
		return nil, fmt.Errorf("cannot attach to the browser at %s: %w; %s", socket.Host, causeOr(ctx, errors.New("it is not running, or refused")), howToDebug)
	}
	conn := devtools.New(transport)
	return &link{conn: conn, leave: conn.Close}, nil
}

// debuggingSocket finds the browser's WebSocket, which is always on loopback.
func debuggingSocket(ctx context.Context, where string) (*url.URL, error) {
	if info, err := os.Stat(where); err == nil && info.IsDir() {
		text, err := os.ReadFile(filepath.Join(where, "DevToolsActivePort"))
		if err != nil {
			return nil, err
		}
		return parseActivePort(string(text))
	}
	if !strings.Contains(where, "://") {
		where = "http://" + where
	}
	u, err := url.Parse(where)
	if err != nil || u.Scheme != "http" && u.Scheme != "ws" || u.Port() == "" || !relay.IsLoopback(u.Hostname()) {
		return nil, errors.New("its address must be a profile folder, or HOST:PORT on loopback")
	}
	socket := &url.URL{Scheme: "ws", Host: u.Host, Path: u.Path}
	if u.Scheme == "http" {
		socket.Path, err = socketPath(ctx, u.Host)
	}
	return socket, err
}

// parseActivePort reads a DevToolsActivePort file: a port, and a path on the next line.
func parseActivePort(text string) (*url.URL, error) {
	if lines := strings.Fields(text); len(lines) == 2 && strings.HasPrefix(lines[1], "/") {
		if _, err := strconv.ParseUint(lines[0], 10, 16); err == nil {
			return &url.URL{Scheme: "ws", Host: net.JoinHostPort(relay.Host, lines[0]), Path: lines[1]}, nil
		}
	}
	return nil, errors.New("its DevToolsActivePort file is damaged")
}

// socketPath asks the browser at address. Only the path of the answer is used, so
// that the answer cannot lead off this machine.
func socketPath(ctx context.Context, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/json/version", nil)
	if err != nil {
		return "", err
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var version struct {
		Socket string `json:"webSocketDebuggerUrl"`
	}
	if json.UnmarshalRead(io.LimitReader(resp.Body, 1<<16), &version) == nil {
		if u, err := url.Parse(version.Socket); err == nil && u.Path != "" {
			return u.Path, nil
		}
	}
	return "", fmt.Errorf("%s does not answer as DevTools does", address)
}

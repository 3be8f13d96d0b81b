//go:build linux

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
)

// A till is an HTTPS service on loopback that counts the payments that reach it.
type till struct {
	*user
	url  string
	paid atomic.Int32
}

func newTill(t *testing.T, program string) *till {
	t.Parallel()
	if _, err := exec.LookPath(program); err != nil {
		assert.Assert(t, os.Getenv("KALKA_TEST_ALL") != "1", err)
		t.Skip(err)
	}
	s := &till{user: newUser(t)}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			s.paid.Add(1)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"total":1}`)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.write("root.pem", certfile.PEM(server.Certificate().Raw))
	temp := filepath.Join(s.dir, "a folder's name")
	assert.NilError(t, os.Mkdir(temp, 0o700))
	s.env = []string{"TMPDIR=" + temp}
	return s
}

func (s *till) rehearsal(command ...string) []string {
	return append([]string{"capture", "--pack", "shop", "--host", "127.0.0.1", "--extra-ca", "root.pem", "--rehearse", "--"}, command...)
}

const javaShopper = `import java.net.*;
import java.net.http.*;

public class Shopper {
  public static void main(String[] args) throws Exception {
    System.out.print(System.getProperty("own"));
    for (String method : new String[] {"GET", "POST"}) {
      URI uri = URI.create(args[0] + (method.equals("GET") ? "/cart" : "/pay"));
      HttpURLConnection old = (HttpURLConnection) uri.toURL().openConnection();
      old.setRequestMethod(method);
      HttpRequest request = HttpRequest.newBuilder(uri).method(method, HttpRequest.BodyPublishers.noBody()).build();
      int status = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.discarding()).statusCode();
      System.out.print(" " + (old.getResponseCode() == 200) + " " + (status == 200));
    }
  }
}
`

func TestARehearsalReachesJava(t *testing.T) {
	s := newTill(t, "javac")
	s.write("Shopper.java", []byte(javaShopper))
	s.env = append(s.env, "JAVA_TOOL_OPTIONS=-Down=kept -XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	r := s.ok(s.rehearsal("java", "-Dhttp.nonProxyHosts=*", "Shopper.java", s.url)...)
	assert.Equal(t, r.stdout, "kept true true false false", r.stderr)
	assert.Equal(t, s.paid.Load(), int32(0))
}

func TestARehearsalReachesWget(t *testing.T) {
	s := newTill(t, "wget")
	s.write("wgetrc", []byte("use_proxy = off\nno_proxy = 127.0.0.1\noutput_document = -"))
	s.env = append(s.env, "WGETRC=wgetrc")
	r := s.ok(s.rehearsal("sh", "-c", `wget -q "$0/cart" && ! wget -q --post-data a=1 "$0/pay"`, s.url)...)
	assert.Equal(t, r.stdout, `{"total":1}`, r.stderr)
	assert.Equal(t, s.paid.Load(), int32(0))
	assert.Check(t, !strings.Contains(r.stderr, "NOT A REHEARSAL"))
}

func TestARunThatGoesRoundTheProxyIsNoRehearsal(t *testing.T) {
	s := newTill(t, "wget")
	r := s.exits(3, s.rehearsal("wget", "-q", "-O-", "--no-proxy", "--no-check-certificate", "--post-data", "a=1", s.url+"/pay")...)
	assert.Equal(t, s.paid.Load(), int32(1))
	assert.Check(t, cmp.Contains(r.stderr, "NOT A REHEARSAL"))
	assert.Check(t, !strings.Contains(r.stderr, "Rehearsing"))
	assert.Check(t, cmp.Contains(s.exits(1, s.rehearsal("false")...).stderr, "NOT A REHEARSAL"))

	s.write("go", []byte("#!/bin/sh\ntouch ran\n"))
	assert.NilError(t, os.Chmod(filepath.Join(s.dir, "go"), 0o700))
	assert.Check(t, cmp.Contains(s.exits(2, s.rehearsal("./go", "test")...).stderr, "cannot be rehearsed"))
	_, err := os.Stat(filepath.Join(s.dir, "ran"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

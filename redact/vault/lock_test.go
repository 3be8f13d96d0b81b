package vault

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

const (
	roleVariable = "VAULT_TEST_ROLE"
	increments   = 15
)

// The test binary is also the other process.
func TestMain(m *testing.M) {
	role, ok := map[string]func(*Vault) error{"count": count, "hold": hold}[os.Getenv(roleVariable)]
	if !ok {
		os.Exit(m.Run())
	}
	if err := role(Open(os.Args[1])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func count(v *Vault) error {
	for range increments {
		err := v.Update(context.Background(), func(s *Secrets) error {
			n, _ := strconv.Atoi(s.Values["n"])
			time.Sleep(time.Millisecond)
			return set("n", strconv.Itoa(n+1))(s)
		})
		if err != nil {
			return err
		}
		if _, err := v.Read(); err != nil {
			return err
		}
	}
	return nil
}

// hold stays in the middle of an update until its input ends.
func hold(v *Vault) error {
	return v.Update(context.Background(), func(s *Secrets) error {
		clear(s.Values)
		fmt.Println("holding")
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	})
}

func process(t *testing.T, role string, v *Vault) *exec.Cmd {
	self, err := os.Executable()
	assert.NilError(t, err)
	cmd := exec.CommandContext(t.Context(), self, v.Path())
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	return cmd
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	const each = 3
	v := newVault(t)
	var wg sync.WaitGroup
	for range each {
		cmd := process(t, "count", v)
		wg.Go(func() { assert.Check(t, cmd.Run()) })
		wg.Go(func() { assert.Check(t, count(v)) })
	}
	wg.Wait()
	assert.Equal(t, read(t, v).Values["n"], strconv.Itoa(2*each*increments))
	assert.Equal(t, len(queues), 0)
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestKillReleasesTheLock(t *testing.T) {
	v := withSample(t)
	cmd := process(t, "hold", v)
	_, err := cmd.StdinPipe()
	assert.NilError(t, err)
	stdout, err := cmd.StdoutPipe()
	assert.NilError(t, err)
	assert.NilError(t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	assert.NilError(t, err)

	assert.ErrorIs(t, v.Update(briefly(t), set("n", "early")), context.DeadlineExceeded)
	assert.ErrorIs(t, v.Delete(briefly(t)), context.DeadlineExceeded)
	assert.DeepEqual(t, read(t, v), sample())

	assert.NilError(t, cmd.Process.Kill())
	assert.Check(t, cmd.Wait() != nil)
	assert.NilError(t, v.Update(t.Context(), set("n", "after")))
	want := sample()
	want.Values["n"] = "after"
	assert.DeepEqual(t, read(t, v), want)
}

func TestUnlockTwice(t *testing.T) {
	path := newVault(t).Path()
	first, err := Lock(t.Context(), path)
	assert.NilError(t, err)
	first()
	second, err := Lock(t.Context(), path)
	assert.NilError(t, err)
	defer second()
	first()
	_, err = Lock(briefly(t), path)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v4"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
)

// A releaseConfig is the part of .goreleaser.yaml that says what a release has.
type releaseConfig struct {
	Env    []string `yaml:"env"`
	Builds []struct {
		OS   []string `yaml:"goos"`
		Arch []string `yaml:"goarch"`
	} `yaml:"builds"`
	Archives []struct {
		Files []string `yaml:"files"`
	} `yaml:"archives"`
}

func readReleaseConfig(t *testing.T) (c releaseConfig) {
	text, err := os.ReadFile(filepath.Join(repository, ".goreleaser.yaml"))
	assert.NilError(t, err)
	assert.NilError(t, yaml.Unmarshal(text, &c))
	return c
}

func TestTheArchiveHasAllThatItsPagesLinkTo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, listed := range readReleaseConfig(t).Archives[0].Files {
		assert.NilError(t, fs.WalkDir(os.DirFS(repository), listed, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(filepath.Join(repository, name))
			u.write(name, content)
			return err
		}))
	}
	assertManual(t, u.dir)
}

// assertManual checks that a folder has every page, and all that they link to.
func assertManual(t *testing.T, dir string) {
	t.Helper()
	assert.DeepEqual(t, slices.Sorted(maps.Keys(pagesIn(t, dir))), slices.Sorted(maps.Keys(pages(t))))
	assertNoDeadLink(t, dir)
}

// A bundleManifest is the part of a bundle's manifest.json that says how it is run.
type bundleManifest struct {
	Version string `json:"version"`
	Server  struct {
		EntryPoint string     `json:"entry_point"`
		Start      hostsStart `json:"mcp_config"`
	} `json:"server"`
	Compatibility struct {
		Platforms []string `json:"platforms"`
	} `json:"compatibility"`
	Options map[string]struct {
		Default *bool `json:"default"`
	} `json:"user_config"`
}

// A hostsStart is the command with which a host starts a server.
type hostsStart struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

func readManifest(t *testing.T, folder fs.FS, name string) (m bundleManifest) {
	t.Helper()
	text, err := fs.ReadFile(folder, name)
	assert.NilError(t, err)
	assert.NilError(t, json.Unmarshal(text, &m))
	return m
}

// bundleOptions are what a person has chosen. An option that they have not touched is absent.
type bundleOptions map[string]bool

// assertOptions starts a bundle's server with each choice of options, and sees that it obeys them.
func assertOptions(t *testing.T, start func(bundleOptions) hostsStart) {
	t.Helper()
	for _, chosen := range []bundleOptions{{}, {"demo": true, "read_only": false}, {"demo": false, "read_only": true}, {"demo": true, "read_only": true}} {
		how := start(chosen)
		c := servertest.Start(t, newUser(t).prepare(exec.Command(how.Command, how.Args...)), servertest.Options{})
		tools := c.Tools()
		isDemo := strings.HasPrefix(tools[0].Description, "Demo")
		pays := slices.ContainsFunc(tools, func(tool servertest.Tool) bool { return tool.Name == "transfer" || tool.Name == "confirm_order" })
		assert.Check(t, isDemo == chosen["demo"] && pays != chosen["read_only"], "%v gives %v", chosen, how.Args)
		c.Close()
	}
}

func TestEachServiceHasABundleWhoseOptionsReachIt(t *testing.T) {
	t.Parallel()
	for name := range services {
		m := readManifest(t, os.DirFS("bundles"), name+".json")
		assert.Equal(t, m.Server.Start.Command, "${__dirname}/"+m.Server.EntryPoint)
		assert.DeepEqual(t, m.Server.Start.Args[:2], []string{"serve", name})
		assertOptions(t, func(chosen bundleOptions) hostsStart {
			line := strings.Join(m.Server.Start.Args, " ")
			for option, declared := range m.Options {
				assert.Assert(t, declared.Default != nil, "a host leaves the placeholder of %s as it is", option)
				value, touched := chosen[option]
				if !touched {
					value = *declared.Default
				}
				line = strings.ReplaceAll(line, "${user_config."+option+"}", fmt.Sprint(value))
			}
			return hostsStart{Command: "kalka", Args: strings.Fields(line)}
		})
	}
}

// startScript prints how a host starts the bundle in a folder, by the official library.
const startScript = `
import { readFileSync } from "node:fs";
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
const [extensionPath, options] = process.argv.slice(1);
const manifest = JSON.parse(readFileSync(extensionPath + "/manifest.json", "utf8"));
const start = await getMcpConfigForManifest({ manifest, extensionPath, systemDirs: {}, userConfig: JSON.parse(options), pathSeparator: "/" });
console.log(JSON.stringify(start));`

// A snapshot is what GoReleaser has built, and a folder with the official tool for bundles.
type snapshot struct {
	tools         *user
	dist, version string
}

func (s snapshot) run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	r := s.tools.finish(cmd)
	assert.Equal(t, r.status, 0, "%s\n%s", args, r.output())
	return r.stdout
}

// TestSnapshot builds a release, publishes nothing, and tries what it has built.
// docs/contributing.md has the command.
func TestSnapshot(t *testing.T) {
	if os.Getenv("KALKA_TEST_SNAPSHOT") == "" {
		t.Skip("KALKA_TEST_SNAPSHOT is not set: it builds kalka for every system")
	}
	config := readReleaseConfig(t)
	s := snapshot{tools: newUser(t), dist: inFull(filepath.Join(repository, "dist"))}
	s.run(t, s.tools.dir, "npm", "install", "--prefix", ".", strings.TrimPrefix(config.Env[0], "MCPB="))
	s.run(t, repository, "goreleaser", "release", "--snapshot", "--clean")
	s.version = readManifest(t, os.DirFS(s.dist), "metadata.json").Version
	for _, system := range config.Builds[0].OS {
		for _, arch := range config.Builds[0].Arch {
			t.Run(system+"_"+arch, func(t *testing.T) {
				s.checkArchive(t, system, arch)
				for name := range services {
					s.checkBundle(t, name, system, arch)
				}
			})
		}
	}
}

// file returns the path of a file of the release, which must have a checksum.
func (s snapshot) file(t *testing.T, name, system, arch, extension string) string {
	t.Helper()
	name = strings.Join([]string{name, s.version, system, arch}, "_") + extension
	sums, err := os.ReadFile(filepath.Join(s.dist, "checksums.txt"))
	assert.NilError(t, err)
	assert.Check(t, is.Contains(string(sums), "  "+name+"\n"))
	return filepath.Join(s.dist, name)
}

func runsHere(system, arch string) bool { return system == runtime.GOOS && arch == runtime.GOARCH }

func (s snapshot) checkArchive(t *testing.T, system, arch string) {
	u := newUser(t)
	if system == "windows" {
		archive, err := zip.OpenReader(s.file(t, "kalka", system, arch, ".zip"))
		assert.NilError(t, err)
		defer func() { assert.Check(t, archive.Close()) }()
		assert.NilError(t, os.CopyFS(u.dir, archive))
	} else {
		s.run(t, u.dir, "tar", "-xzf", s.file(t, "kalka", system, arch, ".tar.gz"))
	}
	assertManual(t, u.dir)
	if runsHere(system, arch) {
		u.env = []string{"PATH=", "HOME=" + u.home} // no Go
		r := u.finish(u.prepare(exec.Command("./kalka", "demo")))
		assert.Check(t, r.status == 0 && strings.Contains(r.stdout, "CONTRACT_DRIFT"), r.output())
	}
}

func (s snapshot) checkBundle(t *testing.T, service, system, arch string) {
	dir, mcpb := t.TempDir(), filepath.Join(s.tools.dir, "node_modules", ".bin", "mcpb")
	s.run(t, dir, mcpb, "unpack", s.file(t, "kalka-"+service, system, arch, ".mcpb"), dir)
	s.run(t, dir, mcpb, "validate", "manifest.json")
	m := readManifest(t, os.DirFS(dir), "manifest.json")
	assert.Equal(t, m.Version, s.version)
	assert.Equal(t, m.Server.Start.Args[1], service)
	assert.DeepEqual(t, m.Compatibility.Platforms, []string{strings.Replace(system, "windows", "win32", 1)})
	built := s.run(t, dir, "go", "version", "-m", m.Server.EntryPoint)
	assert.Check(t, strings.Contains(built, "GOOS="+system) && strings.Contains(built, "GOARCH="+arch), built)
	if !runsHere(system, arch) {
		return
	}
	assertOptions(t, func(chosen bundleOptions) (how hostsStart) {
		options, err := json.Marshal(chosen)
		assert.NilError(t, err)
		printed := s.run(t, s.tools.dir, "node", "--input-type=module", "--eval", startScript, dir, string(options))
		assert.NilError(t, json.Unmarshal([]byte(printed), &how))
		return how
	})
}

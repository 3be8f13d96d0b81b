package pack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// configVariant is the name of a variant made from the endpoints setting.
const configVariant = "config"

// An endpoint is one entry of the endpoints setting. What it leaves out stays
// as the operation has it.
type endpoint struct {
	Method string         `json:"method"`
	Base   string         `json:"base"`
	Path   string         `json:"path"`
	JSON   jsontext.Value `json:"json"`
}

// A profileOverride is one entry of the profiles setting.
type profileOverride struct {
	Query   jsontext.Value `json:"query"`
	Headers jsontext.Value `json:"headers"`
}

// overrides decodes a setting that holds an object of entries. A config that
// cannot be read has none: [Pack.Config] reports it before any request is sent.
func (p *Pack) overrides(key string) map[string]jsontext.Value {
	config, err := p.readConfig()
	if err != nil {
		return nil
	}
	entries, _ := config.Lookup(key)
	return maps.Collect(fixtures.Members(jsontext.Value(entries)))
}

// overrideEndpoints makes each entry a variant, within the allow-list and the
// gate like any other. One that does not fit blocks only its own operation.
func (p *Pack) overrideEndpoints() {
	entries := p.overrides(settingEndpoints)
	for i, c := range p.Contracts {
		if entry := entries[c.Operation]; entry != nil {
			changed, err := p.withEndpoint(c, entry)
			if err != nil {
				p.sources[c.Operation].overridden = err
				continue
			}
			p.Contracts[i] = changed
		}
	}
}

func (p *Pack) withEndpoint(c *contracts.Contract, entry jsontext.Value) (*contracts.Contract, error) {
	var e endpoint
	if err := json.Unmarshal(entry, &e, json.RejectUnknownMembers(true)); err != nil {
		return nil, errors.New("write an object with method, base, path and json")
	}
	v := *c.Active()
	v.Name, v.Generation, v.Absent, v.Evidence.Request = configVariant, "", false, contracts.Reported
	target := v.Route.Host + v.Route.Path
	if e.Path != "" {
		base, named := p.Manifest.Bases[e.Base]
		if !named {
			base = cmp.Or(strings.TrimPrefix(e.Base, "https://"), p.baseOf(v.Route))
		}
		path, query, _ := strings.Cut(e.Path, "?")
		target = strings.TrimSuffix(base, "/") + "/" + strings.TrimPrefix(path, "/")
		if query != "" {
			fields := contracts.NewComposite('{')
			for pair := range strings.SplitSeq(query, "&") {
				name, value, _ := strings.Cut(pair, "=")
				fields.Add(name, contracts.Quote(value))
			}
			v.Query = fields.Value()
		}
	}
	route, err := fixtures.ParseRoute(cmp.Or(strings.ToUpper(e.Method), v.Route.Method) + " " + target)
	if err != nil {
		return nil, fmt.Errorf("give a method, a base (%s) and a path", strings.Join(slices.Sorted(maps.Keys(p.Manifest.Bases)), ", "))
	}
	if v.Route = route; !p.Manifest.Allows(&url.URL{Host: route.Host}) {
		return nil, fmt.Errorf("%s is not one of the pack's hosts, nor one of its bases", route.Host)
	}
	if e.JSON != nil {
		v.JSON, v.Form, v.Multipart = e.JSON, nil, nil
		if e.JSON.Kind() == 'n' {
			v.JSON = nil
		}
	}
	changed := c.With(nil, &v)
	return changed, p.adopt(changed)
}

// withoutConfigVariant returns c as it is stored. The request of a variant from the
// config stays there; what has been learned of its answer goes to the variant
// that it was made from, and so comes back to it.
func withoutConfigVariant(c *contracts.Contract) *contracts.Contract {
	from := c.Active()
	if from.Name != configVariant || len(c.Variants) < 2 {
		return c
	}
	stored, v := *c, *c.Variants[1]
	v.Returns, v.Bind, v.Lacks, v.Answer, v.Evidence.Answer = from.Returns, from.Bind, from.Lacks, from.Answer, from.Evidence.Answer
	stored.Variants = append([]*contracts.Variant{&v}, c.Variants[2:]...)
	return &stored
}

// baseOf returns the named base that a route lies under, or else its host.
func (p *Pack) baseOf(route fixtures.Route) string {
	base := route.Host
	for _, b := range p.Manifest.Bases {
		if len(b) > len(base) && strings.HasPrefix(route.Host+route.Path, b+"/") {
			base = b
		}
	}
	return base
}

// overrideProfiles lays the user's query and headers over the pack's, and so
// also over those of each profile that extends it.
func (p *Pack) overrideProfiles() {
	m := *p.Manifest
	m.Profiles = maps.Clone(m.Profiles)
	entries := p.overrides(settingProfiles)
	for name, entry := range entries {
		if profile, err := p.withProfile(name, entry); err == nil { // otherwise Config reports it
			if m.Profiles == nil {
				m.Profiles = map[string]*contracts.Profile{}
			}
			m.Profiles[name] = profile
		}
	}
	if len(entries) > 0 {
		if profiles, err := m.resolve(); err == nil {
			p.profiles = profiles
		}
	}
}

func (p *Pack) withProfile(name string, entry jsontext.Value) (*contracts.Profile, error) {
	var o profileOverride
	if p.profiles[name] == nil {
		return nil, fmt.Errorf("the pack has no such profile, only %s", strings.Join(slices.Sorted(maps.Keys(p.profiles)), ", "))
	}
	if err := json.Unmarshal(entry, &o, json.RejectUnknownMembers(true)); err != nil {
		return nil, errors.New("write an object with query and headers")
	}
	profile := *cmp.Or(p.Manifest.Profiles[name], &contracts.Profile{})
	profile.Query, profile.Headers = layered(profile.Query, o.Query), layered(profile.Headers, o.Headers)
	return &profile, profile.Validate()
}

// layered is [contracts.Overlay], but keeps nulls, which have yet to act on an extended profile.
func layered(base, top jsontext.Value) jsontext.Value {
	replaced := maps.Collect(fixtures.Members(top))
	out := contracts.NewComposite('{')
	for name, v := range fixtures.Members(base) {
		if replaced[name] != nil {
			v = replaced[name]
			delete(replaced, name)
		}
		out.Add(name, v)
	}
	for name, v := range fixtures.Members(top) {
		if replaced[name] != nil {
			out.Add(name, v)
		}
	}
	return out.Value()
}

// checkOverrides refuses values of the two settings that would not work.
func (p *Pack) checkOverrides(values map[string]string) error {
	for _, key := range []string{settingEndpoints, settingProfiles} {
		doc := jsontext.Value(values[key])
		if len(doc) > 0 && doc.Kind() != '{' {
			return fmt.Errorf("%s: write a JSON object", key)
		}
		for name, entry := range fixtures.Members(doc) {
			var err error
			if key == settingProfiles {
				_, err = p.withProfile(name, entry)
			} else if c, missing := p.mustContract(name); missing != nil {
				err = missing
			} else {
				_, err = p.withEndpoint(withoutConfigVariant(c), entry)
			}
			if err != nil {
				return fmt.Errorf("%s: %s: %w", key, name, err)
			}
		}
	}
	return nil
}

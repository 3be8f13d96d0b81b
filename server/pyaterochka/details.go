package pyaterochka

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

type detailsArgs struct {
	Flat     upstream.ID               `json:"flat,omitzero" max:"20"`
	NoFlat   bool                      `json:"no_flat,omitzero" about:"The address is a house with no flats"`
	Entrance upstream.ID               `json:"entrance,omitzero" max:"20"`
	Floor    upstream.ID               `json:"floor,omitzero" max:"20"`
	Comment  upstream.Optional[string] `json:"comment,omitzero" about:"For the courier. An empty one clears it" max:"500"`
}

type detailsView struct {
	Flat     server.Hidden `json:"flat,omitzero"`
	Entrance server.Hidden `json:"entrance,omitzero"`
	Floor    server.Hidden `json:"floor,omitzero"`
	Comment  server.Hidden `json:"comment,omitzero"`
	NoFlat   bool          `json:"no_flat,omitzero"`
	Saved    bool          `json:"saved"`
}

func (v *visit) setDetails(ctx context.Context, a detailsArgs) (detailsView, error) {
	tidy := func(id upstream.ID) upstream.Optional[string] { return unlessEmpty(strings.TrimSpace(string(id))) }
	args := api.OrderUpdateArgs{Flat: tidy(a.Flat), Entrance: tidy(a.Entrance), Floor: tidy(a.Floor), Comment: a.Comment}
	view := detailsView{
		Flat: server.Hidden(args.Flat.Or("")), Entrance: server.Hidden(args.Entrance.Or("")), Floor: server.Hidden(args.Floor.Or("")),
		Comment: server.Hidden(a.Comment.Or("")), NoFlat: a.NoFlat, Saved: true,
	}
	switch {
	case args == api.OrderUpdateArgs{} && !a.NoFlat:
		return view, server.Errorf(upstream.InvalidArgument, "Give at least one of flat, no_flat, entrance, floor and comment.")
	case a.NoFlat && view.Flat != "":
		return view, server.Errorf(upstream.InvalidArgument, "Give flat or no_flat, and not both.")
	case strings.ContainsFunc(string(a.Flat+a.Entrance+a.Floor)+strings.ReplaceAll(a.Comment.Or(""), "\n", ""), unicode.IsControl):
		return view, server.Errorf(upstream.InvalidArgument, "The details must hold no control characters.")
	}
	locked, err := v.lockCart(ctx)
	if err != nil {
		return view, err
	}
	defer locked.close()
	c, err := v.editableCart(ctx)
	if err != nil {
		return view, err
	}
	if a.NoFlat && c.Flat.Or("") != "" {
		args.Flat = upstream.Some("")
	}
	if args != (api.OrderUpdateArgs{}) {
		if c, err = v.sendDetails(ctx, locked, c, args); err != nil {
			return view, err
		}
	}
	return view, v.rememberDetails(ctx, c, args, a.NoFlat)
}

// sendDetails sets details on a cart, and returns it as it then is.
func (v *visit) sendDetails(ctx context.Context, locked *lockedCart, c *cart, args api.OrderUpdateArgs) (*cart, error) {
	args.CartID, args.Version = c.ID, c.version()
	c, err := v.update(ctx, locked, args)
	flat, given := args.Flat.Get()
	if err != nil || !given {
		return c, err
	}
	if !strings.EqualFold(c.Flat.Or(flat), flat) {
		return c, server.Errorf(codeNotApplied, "The shop took the details, but the cart shows another flat. The person should check it on the site.")
	}
	return c, locked.choose(c.ID, func(made *choices) { made.Flat = flat != "" })
}

func houseOf(c *cart) string { return digestOfAddress(c.Address.Or(nil)) }

// digestOfAddress returns a digest of an address's city, street and house, or "" if it names no street.
func digestOfAddress(address upstream.Raw) string {
	part := func(name string) string { return fixtures.Text(fixtures.Path{{Name: name}}.First(address)) }
	if part("street") == "" {
		return ""
	}
	return digestOfHouse(part("city"), part("street"), part("house"))
}

func digestOfHouse(city, street, house string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(city + "\n" + street + "\n" + house)))
	return fmt.Sprintf("%x", sum[:8])
}

// atRememberedHouse reports whether the remembered details are for a cart's address.
func (v *visit) atRememberedHouse(c *cart) bool {
	return houseOf(c) != "" && houseOf(c) == v.config.String(settingHouse)
}

// rememberDetails keeps the flat, entrance and floor for later carts to the same
// house. What was kept for another house goes.
func (v *visit) rememberDetails(ctx context.Context, c *cart, sent api.OrderUpdateArgs, noFlat bool) error {
	values := map[string]string{}
	for key, detail := range map[string]upstream.Optional[string]{settingFlat: sent.Flat, settingEntrance: sent.Entrance, settingFloor: sent.Floor} {
		if text, given := detail.Get(); given || !v.atRememberedHouse(c) {
			values[key] = text
		}
	}
	if _, changed := values[settingFlat]; changed || noFlat {
		values[settingFlat], values[settingNoFlat] = sent.Flat.Or(""), strconv.FormatBool(noFlat)
	}
	if !noFlat && sent.Flat.IsZero() && sent.Entrance.IsZero() && sent.Floor.IsZero() {
		return nil
	}
	values[settingHouse] = houseOf(c)
	return v.pack.ConfigureByTool(ctx, values)
}

// hasFlat reports whether a cart says which door to deliver to, or needs to say none.
func (v *visit) hasFlat(c *cart, made choices) bool {
	house := v.config.Bool(settingNoFlat) && houseOf(c) == v.config.String(settingHouse)
	return house || strings.TrimSpace(c.Flat.Or("")) != "" || v.lacks("flat") && made.Flat
}

// applyDetails fills in the remembered details on a cart to the same house that has no flat.
func (v *visit) applyDetails(ctx context.Context, locked *lockedCart, c *cart) (*cart, error) {
	remembered := func(key, arg string) upstream.Optional[string] {
		if !v.canSend(arg) {
			return upstream.Optional[string]{}
		}
		return unlessEmpty(v.config.String(key))
	}
	args := api.OrderUpdateArgs{Flat: remembered(settingFlat, "flat"), Entrance: remembered(settingEntrance, "entrance"), Floor: remembered(settingFloor, "floor")}
	if args.Flat.IsZero() || v.hasFlat(c, locked.on(c.ID)) || !v.atRememberedHouse(c) {
		return c, nil
	}
	c, err := v.sendDetails(ctx, locked, c, args)
	if c != nil && !v.hasFlat(c, locked.on(c.ID)) {
		return c, nil // the preview lists the flat as missing
	}
	return c, err
}

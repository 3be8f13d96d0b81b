package pyaterochka

import (
	"context"
	"errors"
	"net/http"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

// store returns the code of the store that the person shops in.
func (v *visit) store() (upstream.ID, error) {
	if code := v.config.String(settingStore); code != "" {
		return upstream.ID(code), nil
	}
	return "", server.Errorf(codeNoStore, "No store is chosen. Call set_store, or find_nearest_store with select. A capture also saves one.").
		Then(v.pack.SessionCommand())
}

type setStoreArgs struct {
	StoreID upstream.ID `json:"store_id" about:"The store's SAP code, such as 35XY" pattern:"[0-9A-Za-z]{2,12}" max:"12"`
}

type storeView struct {
	StoreID  server.Text `json:"store_id"`
	Address  server.Text `json:"store_address,omitzero"`
	Delivers *bool       `json:"delivers,omitzero"`
	AllDay   bool        `json:"around_the_clock,omitzero"`
	Selected bool        `json:"selected"`
	Warning  string      `json:"warning,omitzero"`
}

// setStore refuses a code that the shop does not know. If the shop cannot be asked, it saves the code and says so.
func (v *visit) setStore(ctx context.Context, a setStoreArgs) (storeView, error) {
	view := storeView{StoreID: server.Text(a.StoreID), Selected: true}
	has, err := v.access()
	if err != nil {
		return view, err
	}
	if !has.catalog {
		view.Warning = "The store was not checked, since no session is saved."
	} else if tree, err := v.api.Categories(ctx, api.CategoriesArgs{StoreID: a.StoreID}); isNoStore(tree, err) {
		return view, server.Errorf(upstream.InvalidArgument, "The shop has no catalogue for store %s, so the store is as it was. find_nearest_store gives a right code.", a.StoreID)
	} else if err != nil {
		view.Warning = "The store could not be checked. " + server.AsError(err).Message
	}
	return view, v.pack.ConfigureByTool(ctx, map[string]string{settingStore: string(a.StoreID)})
}

func isNoStore(tree api.CategoriesResult, err error) bool {
	if e, ok := errors.AsType[*upstream.Error](err); ok {
		return isGone(e) || e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity
	}
	return err == nil && len(tree.Categories) == 0
}

type findStoreArgs struct {
	Lat    upstream.Decimal `json:"latitude,omitzero" about:"Leave both out for the saved delivery address" min:"-90" max:"90"`
	Lon    upstream.Decimal `json:"longitude,omitzero" min:"-180" max:"180"`
	Select bool             `json:"select,omitzero" about:"Save the store and the point"`
}

func (v *visit) findStore(ctx context.Context, a findStoreArgs) (storeView, error) {
	if a.Lat.IsAbsent() && a.Lon.IsAbsent() {
		// A setting that is not there leaves the zero Decimal.
		a.Lat, _ = upstream.ParseDecimal(v.config.String(settingLat))
		a.Lon, _ = upstream.ParseDecimal(v.config.String(settingLon))
	}
	if a.Lat.IsAbsent() || a.Lon.IsAbsent() {
		return storeView{}, server.Errorf(upstream.InvalidArgument, "Give both latitude and longitude, or neither once a capture has saved them.")
	}
	const places = 8 // about a millimetre
	point := api.StoreFindArgs{Lat: sums.Trimmed(a.Lat.Number().Round(places)), Lon: sums.Trimmed(a.Lon.Number().Round(places))}
	found, err := v.api.StoreFind(ctx, point)
	if err != nil {
		return storeView{}, err
	}
	view := storeView{
		StoreID: server.Text(found.StoreID), Address: server.Text(found.Address), Delivers: &found.Delivers, AllDay: found.AroundTheClock.Or(false),
		Selected: a.Select || string(found.StoreID) == v.config.String(settingStore),
	}
	if !a.Select {
		return view, nil
	}
	return view, v.pack.ConfigureByTool(ctx, map[string]string{
		settingStore: string(found.StoreID), settingLat: point.Lat.String(), settingLon: point.Lon.String(),
	})
}

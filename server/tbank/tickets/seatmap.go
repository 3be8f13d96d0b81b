package tickets

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kalka-mcp/kalka/server"
)

// The largest hall that is drawn.
const (
	maxMapRows  = 40
	maxMapWidth = 60
	maxRowLabel = 4
	priceMarks  = "abcdefghijklmnopqrstuvw"
)

// drawMap draws a hall by row and seat number, under a ruler and over a legend:
//
//	           1
//	  1234567890
//	1 aaxxaaaaaa
//	2 __bbbbxx__
//
// The bank gives no geometry, so it shows neither aisles nor the stage. It returns nil
// for a hall that is too large, or whose numbered seats do not each have a place of their own.
func drawMap(seats []seat, offered func(seat) bool) []string {
	seats = slices.DeleteFunc(slices.Clone(seats), func(s seat) bool { return s.row == "" && s.number == "" })
	tiers := priceTiers(seats, offered)
	if len(seats) == 0 || len(tiers) > len(priceMarks) {
		return nil
	}
	rows, left, right, margin := map[server.Text][]byte{}, maxMapWidth, 0, 0
	for _, s := range seats {
		n, err := strconv.Atoi(string(s.number))
		label := utf8.RuneCountInString(string(s.row))
		if rows[s.row] == nil {
			rows[s.row] = bytes.Repeat([]byte("_"), maxMapWidth+1)
		}
		if err != nil || n < 0 || n > maxMapWidth || label > maxRowLabel || len(rows) > maxMapRows || rows[s.row][n] != '_' {
			return nil
		}
		switch {
		case offered(s):
			rows[s.row][n] = priceMarks[slices.Index(tiers, priceLabel(s))]
		case s.free:
			rows[s.row][n] = '.'
		default:
			rows[s.row][n] = 'x'
		}
		left, right, margin = min(left, n), max(right, n), max(margin, label)
	}
	lines := ruler(margin, left, right)
	for _, row := range slices.SortedFunc(maps.Keys(rows), compareLabels) {
		lines = append(lines, fmt.Sprintf("%*s %s", margin, row, rows[row][left:right+1]))
	}
	var legend strings.Builder
	for i, tier := range tiers {
		fmt.Fprintf(&legend, "%c %s, ", priceMarks[i], tier)
	}
	return append(lines, legend.String()+"x taken, . filtered out, _ not listed; aisles are not shown")
}

func priceLabel(s seat) string {
	if s.price.IsAbsent() {
		return "price unknown"
	}
	return s.price.Number().String() + " RUB"
}

// priceTiers labels each price on offer, the lowest first.
func priceTiers(seats []seat, offered func(seat) bool) (tiers []string) {
	for _, s := range slices.SortedFunc(slices.Values(seats), func(x, y seat) int { return x.price.Number().Cmp(y.price.Number()) }) {
		if label := priceLabel(s); offered(s) && !slices.Contains(tiers, label) {
			tiers = append(tiers, label)
		}
	}
	return tiers
}

// ruler gives the tens, if there are any, and the units of the seats' numbers.
func ruler(margin, left, right int) []string {
	tens := strings.Repeat(" ", margin+1)
	units := tens
	for n := left; n <= right; n++ {
		if units += strconv.Itoa(n % 10); n >= 10 {
			tens += strconv.Itoa(n / 10)
		} else {
			tens += " "
		}
	}
	if right < 10 {
		return []string{units}
	}
	return []string{tens, units}
}

package bank

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

// The settings that describe the person's phone. Each has a variable that comes
// before it: device.model is TBANK_DEVICE_MODEL.
const (
	SettingModel     = "device.model"
	SettingOSVersion = "device.os_version"
	SettingWidth     = "device.screen_width"
	SettingHeight    = "device.screen_height"
	settingScreen    = "device.screen"
	SettingLanguage  = "device.language"
	SettingTimezone  = "device.timezone"
)

// A Device is the phone that the bank is told of. It is fixed at login, so that
// every later request agrees with that one.
type Device struct {
	ID, Model, OSVersion string
	Width, Height        int
	Language             string
	// Timezone is as the person wrote it: see [ParseZone].
	Timezone string
}

// ConfiguredDevice returns the device that the environment and the settings
// describe, and the settings that it still lacks. It has no ID.
func ConfiguredDevice(p *pack.Pack) (d Device, missing []string, err error) {
	config, err := p.Config()
	if err != nil {
		return d, nil, err
	}
	width, height, _ := strings.Cut(strings.ReplaceAll(config.String(settingScreen), "x", "*"), "*")
	captured := map[string]string{SettingWidth: width, SettingHeight: height}
	get := func(key string) string {
		variable := "TBANK_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
		value, from := strings.TrimSpace(os.Getenv(variable)), variable
		if value == "" {
			value, from = cmp.Or(config.String(key), captured[key]), key
		}
		if value == "" && key != SettingOSVersion {
			missing = append(missing, key)
		} else if bad := CheckDeviceSetting(p, key, value); value != "" && bad != nil {
			err = fmt.Errorf("%s: %w", from, bad)
		}
		return value
	}
	// Apple names each release after the year in which it is current.
	d = Device{Model: get(SettingModel), OSVersion: cmp.Or(get(SettingOSVersion), time.Now().Format("06")+".0")}
	d.Width, d.Height = number(get(SettingWidth)), number(get(SettingHeight))
	d.Language, d.Timezone = get(SettingLanguage), get(SettingTimezone)
	return d, missing, err
}

// CheckDeviceSetting says what is wrong with the value of a device setting.
func CheckDeviceSetting(p *pack.Pack, key, value string) error {
	setting := p.Manifest.Settings[key]
	if key == SettingTimezone {
		_, err := ParseZone(value)
		return err
	}
	if !regexp.MustCompile(`^(?:` + setting.Pattern + `)$`).MatchString(value) {
		return fmt.Errorf("it must match %s", setting.Pattern)
	}
	return nil
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// Device returns the device with which the session was made.
func (s *Session) Device() (Device, error) {
	st, err := s.loggedIn()
	if err != nil {
		return Device{}, err
	}
	if s.madeUp(st) {
		return MadeUpDevice, nil
	}
	return st.device(), nil
}

// MadeUpDevice is no real phone. It is for a stand-in bank alone.
var MadeUpDevice = Device{ID: "stand-in", Model: "StandIn1,1", OSVersion: "1.0", Width: 1000, Height: 2000, Language: "ru", Timezone: "Europe/Moscow"}

func (st state) device() Device {
	v := st.Values
	return Device{v[keyDeviceID], v[keyModel], v[keyOSVersion], number(v[keyWidth]), number(v[keyHeight]), v[keyLanguage], v[keyTimezone]}
}

func (d Device) entries() map[string]string {
	return map[string]string{
		keyDeviceID: d.ID, keyModel: d.Model, keyOSVersion: d.OSVersion, keyLanguage: d.Language, keyTimezone: d.Timezone,
		keyWidth: strconv.Itoa(d.Width), keyHeight: strconv.Itoa(d.Height),
	}
}

func (d Device) zone() *time.Location {
	zone, _ := ParseZone(d.Timezone) // the login has checked it
	return cmp.Or(zone, time.UTC)
}

// UTCOffset returns how many minutes east of UTC the device is now.
func (d Device) UTCOffset() int {
	_, seconds := time.Now().In(d.zone()).Zone()
	return seconds / 60
}

// Scale returns the screen's pixels to a point. It is assumed from the width.
func (d Device) Scale() int {
	if d.Width >= 1000 {
		return 3
	}
	return 2
}

// Points returns the screen's size in the unit of the login and of web pages.
func (d Device) Points() (width, height int) { return d.Width / d.Scale(), d.Height / d.Scale() }

// WebAgent returns the User-Agent of the web pages inside the app.
func (d Device) WebAgent() string {
	const frozenFrom = 26 // since which WebKit names one version for all
	version := strings.ReplaceAll(d.OSVersion, ".", "_")
	if major, _, _ := strings.Cut(d.OSVersion, "."); number(major) >= frozenFrom {
		version = "18_7"
	}
	return "Mozilla/5.0 (iPhone; CPU iPhone OS " + version + " like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) TCSMB"
}

func (d Device) userAgent(appVersion string) string {
	return "iPhone/iOS(" + d.OSVersion + ")/TCSMB/" + withBuild(appVersion)
}

// Fingerprint returns the form that card details and payments take, which is not the login's.
func (d Device) Fingerprint(appVersion string) string {
	return fmt.Sprintf("%s###%dx%dx32###%d###false###false###", d.userAgent(appVersion), d.Width, d.Height, -d.UTCOffset())
}

package bank

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows has no zone names of its own

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

// The settings that describe the person's phone. Each has a variable that comes
// before it: device.model is TBANK_DEVICE_MODEL.
const (
	SettingModel     = "device.model"
	SettingOSVersion = "device.os_version"
	SettingWidth     = "device.screen_width"
	SettingHeight    = "device.screen_height"
	SettingLanguage  = "device.language"
	SettingTimezone  = "device.timezone"
)

// A Device is the phone that the bank is told of. It is fixed at login, so that
// every later request agrees with that one.
type Device struct {
	ID, Model, OSVersion string
	Width, Height        int
	Language             string
	// Timezone is a zone's name, or minutes east of UTC.
	Timezone string
}

// ConfiguredDevice returns the device that the environment and the settings
// describe, and the settings that it still lacks. It has no ID.
func ConfiguredDevice(p *pack.Pack) (d Device, missing []string, err error) {
	config, err := p.Config()
	if err != nil {
		return d, nil, err
	}
	get := func(key string) string {
		variable := "TBANK_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
		value, from := strings.TrimSpace(os.Getenv(variable)), variable
		if value == "" {
			value, from = config.String(key), key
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
	if !regexp.MustCompile(`^(?:` + setting.Pattern + `)$`).MatchString(value) {
		return fmt.Errorf("it must match %s", setting.Pattern)
	}
	if key == SettingTimezone && zoneOf(value) == nil {
		return errors.New("write a zone such as Europe/Moscow, or minutes east of UTC such as 180")
	}
	return nil
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// zoneOf returns nil for what is no zone.
func zoneOf(text string) *time.Location {
	if minutes, err := strconv.Atoi(text); err == nil && minutes >= -12*60 && minutes <= 14*60 {
		return time.FixedZone("GMT"+time.Now().In(time.FixedZone("", minutes*60)).Format("-0700"), minutes*60)
	}
	if zone, err := time.LoadLocation(text); err == nil && text != "Local" {
		return zone
	}
	return nil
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

func (d Device) zone() *time.Location { return cmp.Or(zoneOf(d.Timezone), time.UTC) }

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

func (d Device) userAgent(appVersion string) string {
	return "iPhone/iOS(" + d.OSVersion + ")/TCSMB/" + withBuild(appVersion)
}

// Fingerprint returns the form that card details and payments take, which is not the login's.
func (d Device) Fingerprint(appVersion string) string {
	return fmt.Sprintf("%s###%dx%dx32###%d###false###false###", d.userAgent(appVersion), d.Width, d.Height, -d.UTCOffset())
}

// loginFingerprint has the reported keys. The values that do not come from the
// person are assumed: they are those of any iPhone as it is sold.
func (d Device) loginFingerprint(appVersion string) string {
	encoded, _ := json.Marshal(struct { // strings, numbers and booleans always encode
		IdentifierForVendor  string `json:"identifierForVendor"`
		TDeviceID            string `json:"tDeviceId"`
		MobileDeviceOS       string `json:"mobileDeviceOs"`
		SystemVersion        string `json:"systemVersion"`
		AppVersion           string `json:"appVersion"`
		BundleID             string `json:"bundleId"`
		TimeZoneName         string `json:"timeZoneName"`
		Language             string `json:"language"`
		RootFlag             string `json:"root_flag"`
		Jailbreak            string `json:"jailbreak"`
		ScreenResolution     string `json:"screenResolution"`
		UserAgent            string `json:"userAgent"`
		DeviceModel          string `json:"deviceModel"`
		Vendor               string `json:"vendor"`
		Platform             string `json:"platform"`
		RandomID             string `json:"randomId"`
		Emulator             int    `json:"emulator"`
		Debug                int    `json:"debug"`
		LockedDevice         int    `json:"lockedDevice"`
		ScreenWidth          int    `json:"screenWidth"`
		ScreenHeight         int    `json:"screenHeight"`
		ScreenDPI            int    `json:"screenDpi"`
		SystemFontSize       int    `json:"systemFontSize"`
		LabelFontSize        int    `json:"labelFontSize"`
		AutologinUsed        bool   `json:"autologinUsed"`
		FrontCameraAvailable bool   `json:"frontCameraAvailable"`
		BackCameraAvailable  bool   `json:"backCameraAvailable"`
	}{
		IdentifierForVendor: d.ID, TDeviceID: d.ID, RandomID: newUUID(),
		DeviceModel: d.Model, SystemVersion: d.OSVersion, TimeZoneName: d.zone().String(), Language: d.Language,
		ScreenWidth: d.Width, ScreenHeight: d.Height, ScreenResolution: fmt.Sprintf("%dx%d", d.Width, d.Height), ScreenDPI: d.Scale(),
		AppVersion: appVersion, UserAgent: d.userAgent(appVersion), BundleID: "com.idamob.tinkoff.android",
		MobileDeviceOS: "iOS", Vendor: "t_ios", Platform: "ios", RootFlag: "false", Jailbreak: "false",
		SystemFontSize: 14, LabelFontSize: 17, FrontCameraAvailable: true, BackCameraAvailable: true,
	})
	return string(encoded)
}

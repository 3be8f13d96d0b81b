package bank

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
)

// A fingerprint describes the phone to the login. Its order, formats and constants
// are those of the one form that is reported to log in.
type fingerprint struct {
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
	Emulator             int    `json:"emulator"`
	Debug                int    `json:"debug"`
	LockedDevice         int    `json:"lockedDevice"`
	AutologinUsed        bool   `json:"autologinUsed"`
	ScreenWidth          int    `json:"screenWidth"`
	ScreenHeight         int    `json:"screenHeight"`
	ScreenResolution     string `json:"screenResolution"`
	ScreenDPI            int    `json:"screenDpi"`
	SystemFontSize       int    `json:"systemFontSize"`
	LabelFontSize        int    `json:"labelFontSize"`
	FrontCameraAvailable bool   `json:"frontCameraAvailable"`
	BackCameraAvailable  bool   `json:"backCameraAvailable"`
	UserAgent            string `json:"userAgent"`
	DeviceModel          string `json:"deviceModel"`
	Vendor               string `json:"vendor"`
	Platform             string `json:"platform"`
	RandomID             string `json:"randomId"`
}

func (d Device) loginFingerprint(appVersion string) string {
	width, height := d.Points()
	language, _, _ := strings.Cut(strings.ReplaceAll(d.Language, "_", "-"), "-")
	encoded, _ := json.Marshal(fingerprint{ // strings, numbers and booleans always encode
		IdentifierForVendor:  d.ID,
		TDeviceID:            d.ID,
		MobileDeviceOS:       "iOS",
		SystemVersion:        d.OSVersion,
		AppVersion:           appVersion,
		BundleID:             "com.idamob.tinkoff.android",
		TimeZoneName:         d.zone().String(),
		Language:             language,
		RootFlag:             "false",
		Jailbreak:            "false",
		LockedDevice:         1,
		ScreenWidth:          width,
		ScreenHeight:         height,
		ScreenResolution:     fmt.Sprintf("%d*%d", d.Width, d.Height),
		ScreenDPI:            d.Scale(),
		SystemFontSize:       17,
		LabelFontSize:        17,
		FrontCameraAvailable: true,
		BackCameraAvailable:  true,
		UserAgent:            "iPhone/iOS(" + d.OSVersion + ")/TCSMB",
		DeviceModel:          "iPhone",
		Vendor:               "t_ios",
		Platform:             "ios",
		RandomID:             strings.ReplaceAll(uuid.NewString(), "-", ""),
	})
	return string(encoded)
}

package redact

import "strings"

// A kind is what a field holds, going by its name.
type kind uint8

const (
	plainKind kind = iota

	idKind        // user_id
	loginKind     // username: an id that may be an email or a phone
	referenceKind // cursor, order_number: no id, but the next call needs it intact
	amountKind    // price
	businessKind  // shop_address: personal, had it been a person's

	secretKind // access_token

	personalKind // email
	documentKind // passport: an id inside it is personal too
	phoneKind    // phone: keeps its last digits
	cardKind     // card_number: keeps its last digits
	placeKind    // address
	personKind   // recipient: a name, or an object about a person
)

func (k kind) isPersonal() bool { return k >= personalKind }
func (k kind) isHidden() bool   { return k >= secretKind }

// terms gives the kind of a name that ends in a term. A term is up to three
// words run together, in the singular, and the longest one wins.
var terms = kinds(map[kind]string{
	idKind: `id uuid guid uid ulid oid gid pk slug code sku plu identifier ean gtin upc isbn barcode asin isin ticker
		objectid артикул код идентификатор`,
	loginKind: `login username handle screenname nickname логин`,
	referenceKind: `cursor pagetoken pagingtoken paginationtoken nexttoken prevtoken previoustoken continuationtoken
		synctoken skiptoken deltatoken scrolltoken cursortoken resumetoken continuation continue offset marker bookmark
		next prev previous after before nextpage prevpage etag hash version revision ref reference key number
		idempotencytoken timestamp`,
	amountKind: `amount price sum total balance cost fee`,
	secretKind: `authorization authorisation authentication cookie cookiejar token jwt bearer credential creds secret
		password passwd pwd passphrase passcode csrf xsrf otp totp hotp cvv cvc cvn signature hmac mnemonic seedphrase
		pin pincode pinblock auth sig sid ssid nonce salt assertion samlresponse codeverifier codeword secretanswer securityanswer
		session sessionid sessionuuid sessid sessionkey sessionstate ssoid wuid spsc cfclearance
		apikey appkey accesskey accesskeyid secretkey privatekey privkey signingkey signkey encryptionkey authkey clientkey
		consumerkey licensekey subscriptionkey masterkey sharedkey hmackey cakey tlskey sshkey securitykey
		authcode authorizationcode accesscode smscode otpcode mfacode totpcode onetimecode verificationcode verifycode
		confirmationcode confirmcode securitycode secretcode recoverycode backupcode resetcode activationcode logincode
		secretvalue authticket пароль токен`,
	personalKind: `email mail emailaddress firstname lastname middlename givenname familyname fullname realname maidenname
		secondname surname forename patronymic fio firsten lasten middleen nameoncard embossedname
		licenseplate platenumber vin ssn snils inn taxid taxnumber
		iban accountnumber accountno bankaccount bankacnt personalacc policynumber
		birthday birthdate dateofbirth dob birthplace placeofbirth birthyear yearofbirth gender sex nationality citizenship
		cardexpiry cardexpiration ip ipaddress ipaddr remoteaddr forwardedfor imei
		comment couriernote deliverynote ordernote customernote deliveryinstruction courierinstruction
		commenttocourier commentforcourier notetocourier noteforcourier
		doorcode entrancecode gatecode intercomcode doorphonecode intercom doorphone domofon
		фио фамилия отчество почта снилс инн датарождения комментарий домофон`,
	documentKind: `passport passportnumber passportno passportid passportseries documentnumber docnumber documentseries
		serialandnumber nationalid driverlicense driverslicense licensenumber паспорт`,
	phoneKind: `phone phonenumber phoneno phonenum telephone telephonenumber tel msisdn mobilenumber mobileno cellphone
		contactnumber fax телефон номертелефона`,
	cardKind: `pan cardnumber cardno cardnum ccnumber ccnum creditcard debitcard bonuscard loyaltycard номеркарты`,
	placeKind: `address addr street streetname streetwithtype thoroughfare thoroughfarename premise premisename premisenumber
		housenumber houseno housenum buildingnumber flatnumber apartment apartmentnumber apt floornumber entrance
		entrancenumber porch doorway zipcode postcode postalcode
		lat lon lng latitude longitude latlng latlon lonlat coordinate coord geolocation geopoint geoposition geocode geohash gps
		адрес улица квартира подъезд этаж координаты`,
	personKind: `recipient receiver sender addressee holder cardholder payer payee beneficiary passenger author получатель`,
})

// soleTerms have their kind only as a whole name, or after a word in
// placeWords: "floor" and "delivery_floor", but not "price_floor".
var soleTerms = kinds(map[kind]string{
	secretKind: `pass pw`,
	phoneKind:  `mobile`,
	placeKind:  `house building flat floor zip ll дом`,
})

var (
	// A name that starts with a predicate holds a flag or a count: has_password.
	predicates = setOf("is has can should use show hide allow need needs require requires with without include enable min max num total")
	// So does one whose last word follows a qualifier, or it holds a map: orders_by_phone.
	qualifiers = setOf("by allow i")
	// A neutral word at the end leaves the meaning to the words before it: phone_value.
	neutral = setOf(`value str string text raw base b hex pem encoded encrypted masked formatted full short list array data
		detail details info line header en ru latin new old current v`)
	// A strong word makes a secret of any name that it is in, unless a descriptor follows: password_repeat.
	strong      = setOf("password passwd secret token csrf xsrf jwt otp cvv cvc authorization cookie apikey credential credentials")
	descriptors = setOf(`type kind name id label title hint description message error status state url uri endpoint path file
		length len size count limit usage used ttl lifetime timeout expires expiry expiration expired in at date time
		seconds ms left attempts required enabled disabled supported allowed valid sent set changed policy rules strength format
		version method methods mode scheme algorithm alg provider source scope consent banner settings domain
		symbol price amount balance decimals question`)
	// A glued ending is recognised without a word break: csrfmiddlewaretoken, PHPSESSID.
	gluedSecrets = []string{"token", "password", "passwd", "secret", "apikey", "sessionid", "sessid", "session", "signature", "csrf", "apisid", "psid"}
	gluedEmails  = []string{"email", "address"}

	// personWords make "name" a person's: customer_name.
	personWords = setOf(`user customer client person contact profile owner holder cardholder recipient receiver sender addressee
		payer payee beneficiary passenger traveler traveller guest author buyer courier driver member employee friend patient me`)
	// businessWords make an address or a phone public: shop_address.
	businessWords = setOf(`shop store merchant company organization org bank branch office hotel restaurant cinema venue
		station airport warehouse seller vendor manufacturer brand support server listen contract`)
	placeWords = setOf("address delivery shipping billing home")
)

func kinds(lists map[kind]string) map[string]kind {
	m := map[string]kind{}
	for k, list := range lists {
		for term := range strings.FieldsSeq(list) {
			m[term] = k
		}
	}
	return m
}

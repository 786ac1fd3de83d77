package scan

import "strings"

// personalWords name personal data wherever they stand in a field's name.
// An entry may be up to three words, written without spaces.
var personalWords = kindsOf(map[Kind]string{
	Email: "email emailaddress mailaddress почта емейл имейл",
	Phone: "phone telephone phonenumber phoneno cellphone mobilephone mobilenumber mobileno cellnumber contactnumber " +
		"telno telnumber msisdn fax telefon telefono телефон телефона",
	Card: "cardnumber cardno cardnum creditcard debitcard bankcard ccnumber ccnum номеркарты",
	IP:   "ip ipv ipaddress ipaddr remoteaddr remoteaddress forwardedfor macaddress",
	Document: "passport ssn socialsecurity nationalid idcard idnumber identitycard identitynumber taxid taxpayerid " +
		"driverlicense driverslicense driverlicence drivinglicence drivinglicense documentnumber visanumber " +
		"licenseplate snils паспорт паспорта снилс инн",
	PersonName: "firstname lastname fullname surname middlename givenname familyname maidenname forename nickname " +
		"realname legalname username namefirst namelast fname lname patronymic cardholder nameoncard fio " +
		"vorname nachname apellido prenom фио фамилия отчество",
	Address:     "address addr street housenumber adresse адрес улица",
	BirthDate:   "dob birthday birthdate dateofbirth датарождения деньрождения",
	BankAccount: "iban bankaccount accountnumber routingnumber номерсчета номерсчёта",
	Secret: "password passwd pwd passcode passphrase secret cvv cvc apikey privatekey accesstoken refreshtoken authtoken " +
		"idtoken sessiontoken authorization cookie пароль",
	UserAgent: "useragent",
})

// chineseWords are looked for inside a word. The first that is found decides.
var chineseWords = []struct {
	kind  Kind
	words []string
}{
	{Email, strings.Fields("邮箱 电子邮件 邮件地址 郵箱 電郵")},
	{Phone, strings.Fields("手机 电话 联系方式 手機 電話")},
	{Card, strings.Fields("卡号 银行卡 信用卡 卡號")},
	{Document, strings.Fields("身份证 护照 证件 驾照 车牌 身份證 護照")},
	{PersonName, strings.Fields("姓名 名字 姓氏 联系人 收件人 收货人 入住人 昵称 用户名 客户名")},
	{Address, strings.Fields("地址 住址")},
	{BirthDate, strings.Fields("生日 出生日期")},
	{BankAccount, strings.Fields("银行账")},
	{Secret, strings.Fields("密码 密碼")},
}

var (
	chinesePlaces      = strings.Fields("酒店 门店 店铺 公司 景点")
	chineseThings      = strings.Fields("商品 产品 页面 图片 链接")
	chineseDescriptors = strings.Fields("类型 型号 品牌 状态 数量 系统")
	chineseIDs         = strings.Fields("编号 单号 编码 条码 金额 价格 时间")
)

var (
	// ambiguousWords are personal only when they belong to a person.
	ambiguousWords = kindsOf(map[Kind]string{
		PersonName: "name имя 名称",
		Location:   "lat lon lng latitude longitude gps coordinates coords",
	})
	personWords = setOf("user customer client guest traveler traveller passenger pax person people contact member buyer " +
		"payer recipient sender holder owner driver employee agent manager author tourist child children adult visitor " +
		"patient subscriber applicant " +
		"клиент клиента гость гостя гости пользователь пользователя пассажир пассажира турист туриста покупатель " +
		"покупателя получателя 用户 客户 客人 旅客 乘客")
	// personalContexts are no person themselves, but a name or address in them is a person's.
	personalContexts = setOf("billing shipping delivery home trait profile")
	// placeWords are things whose address is public.
	placeWords = setOf("hotel property store shop venue company supplier airport station resort inn hostel restaurant " +
		"museum отель отеля гостиница магазина компании")
	thingWords = setOf("product item brand category page app event campaign experiment file image airline room tour " +
		"offer plan city country destination index host server service os browser device library screen apartment " +
		"sku price url path title group segment tier товар товара города файла")
	// descriptorWords end a name that is about personal data but holds none, such as phone_type.
	descriptorWords = setOf("type kind count length verified valid validated confirmed provided required enabled status " +
		"consent optin optout in out at date time model brand os version domain provider template campaign subject " +
		"country city region state source method format sent opened clicked changed error step policy strength ms")
	// questionWords start such a name.
	questionWords = setOf("is has тип модель статус")

	idWords = setOf("id uuid guid sku no nr num number code ref reference key hash ean gtin upc isbn barcode order " +
		"invoice ticket tracking price amount total sum cost revenue minor cent count quantity qty size byte " +
		"ts time timestamp at date ms ns us epoch seq sequence offset duration артикул код цена сумма заказа")
	versionWords = setOf("version ver build release firmware sdk revision версия 版本 版本号")
	phoneWords   = setOf("mobile cell tel mob whatsapp viber contact caller callback тел мобильный")
	cardWords    = setOf("card pan cc карта карты")
)

// surnames are the most common Chinese family names.
const surnames = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范張劉陳楊黃趙吳"

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func kindsOf(lists map[Kind]string) map[string]Kind {
	kinds := map[string]Kind{}
	for kind, words := range lists {
		for word := range strings.FieldsSeq(words) {
			kinds[word] = kind
		}
	}
	return kinds
}

"""The glyphs that train the unknown class: other scripts, and Latin letters and symbols outside the charset."""

SCRIPTS = (
    "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年得就那要下以生会自着去之过家学对可里後東京駅店民路号月日元",
    "あいうえおかきくけこさしすせそたちつてとなにぬねはひふほまみむめもやゆよらりるれわをんアウオカキサシタチネホ",
    "가나다라마바사아자차카타파하서울시도로길번호원국한역점",
    "ﺑﺘﺜﺠﺤﺨﺪﺬﺴﺸﺼﻀﻄﻈﻌﻐﻔﻘﻜﻠﻤﻨﻬﻮﻴﺔﻲ",
    "אבגדהחטכלמםנעפףצץקרשת",
    "कखगघचछजझटठडढणतथदधनपफबभमयरलवशषसह",
    "กขคฆงจฉชซญฎฐณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ",
    "бвгджзийклмнптфцчшщъыэюя",
    "БГДЖИЙЛПФЦЧШЩЪЫЭЮЯ",
    "αβγδεζηθλξπσςτφψω",
    "ΓΔΘΛΞΠΣΦΨΩ",
)
"""For each script, letters that resemble no Latin character."""

LATIN_HOMOGLYPHS = str.maketrans(
    "АВЕЗКМНОРСТУХаеорсухёьΑΒΕΖΗΙΚΜΝΟΡΤΥΧοκνυρχιμάέήίόύώ", "ABE3KMHOPCTYXaeopcyxëbABEZHIKMNOPTYXokvupxıµαεηíóúω"
)
"""Cyrillic and Greek letters, to the glyphs that look the same."""

_VIETNAMESE = "ảạấầẩẫậắằẳẵặẻẽẹếềểễệỉĩịỏọốồổỗộơớờởỡợủũụưứừửữựỳỷỹỵ"
_OTHER_LATIN = "ŵŷẃōŏǎǐǒǔǘŭĕĭĉĝĥĵŝḥṣṭḍṛṇṃẓəŋɛɔɓɗŧ"
LATIN_LETTERS = _VIETNAMESE + _OTHER_LATIN + (_VIETNAMESE + _OTHER_LATIN).upper()

NUMBER_SUFFIXES = "‰‰‰¼½¾⅓⅔⅛¢₽₩₺₴₪₫฿†‡Ω"
NUMBER_PREFIXES = "≤≥≈≠√∞§¶№₽₩₺₴₪฿₱₦₿÷∑∆"
SYMBOLS = "→←↑↓↔★♥♦♣♠✓✗☎♪♀♂⚠✈✉«»"

TYPOGRAPHIC_MARKS = "‘’“”–—"
"""Not unknown: their labels are the typewriter marks."""

ALL_GLYPHS = "".join(SCRIPTS) + LATIN_LETTERS + NUMBER_SUFFIXES + NUMBER_PREFIXES + SYMBOLS + TYPOGRAPHIC_MARKS

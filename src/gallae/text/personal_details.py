"""What personal details look like, in Korean and English.

These patterns are part of the model format: a model predicts on texts masked as in its training.
Each repeat is bounded or possessive, so time is linear. A named group is the stretch to hide, and
its name, up to an underscore, is the kind. A match without one is a date or an amount, which stays.
They are left as strings, since compiling them all would slow the start of every command.
"""

# People type numbers with any dash, and sometimes in full-width characters.
_DASH = r"\-‐-―−－"
_GAP = rf"(?:\s?[{_DASH}.]\s?|\s)"
_MAILBOX = "[A-Za-z0-9Ａ-Ｚａ-ｚ０-９._%+'-]"
_HOST = "[A-Za-z0-9Ａ-Ｚａ-ｚ０-９-]"
_DOMAIN = rf"{_HOST}++(?:[.．]{_HOST}++)+"


def _cards(gap: str) -> str:
    return rf"\d{{4}}(?:{gap}?[\d*]{{4}}){{3}}\d{{0,3}}|\d{{4}}{gap}?\d{{6}}{gap}?\d{{4,5}}"


def _phones(gap: str) -> str:
    return (
        rf"[+＋]\d{{1,3}}(?:{gap}?\(?\d\)?){{7,12}}"
        rf"|\(?[0０]\d{{1,3}}\)?{gap}?\d{{3,4}}{gap}?\d{{4}}"
        rf"|(?:1{gap})?(?:\(\d{{3}}\){gap}?|\d{{3}}{gap})\d{{3}}{gap}\d{{4}}"
        rf"|1[568]\d\d[{_DASH}]\d{{4}}|\d{{3}}[{_DASH}]\d{{4}}|\d{{10,11}}"
    )


_RESIDENT = rf"\d{{6}}\s?[{_DASH}]\s?\d[\d*]{{6}}|\d{{6}}\s?\d{{7}}"

#: All that models of formats 1 and 2 mask.
FORMAT_2 = (
    rf"(?P<mail>(?<!{_MAILBOX}){_MAILBOX}++[@＠]{_DOMAIN})|(?=[\d(+＋])(?<!\d)(?:"
    rf"(?P<card>{_cards(_GAP)})|(?P<rrn>{_RESIDENT})|(?P<tel>{_phones(_GAP)}))(?!\d)"
)

MAIL = (
    rf"(?P<mail>{_MAILBOX}{{1,64}}+(?:[@＠]{_DOMAIN}|(?: ?[@＠] ?| ?[(\[]at[)\]] ?| ?골뱅이 ?)"
    rf"(?:{_HOST}++[.．]){{1,4}}(?i:com|net|org|edu|gov|kr|io|uk)(?![a-z])))"
)

# Numbers ------------------------------------------------------------------------------------------

NUMERALS = "공영일이삼사오육륙칠팔구"
_MARK = rf"[{_DASH}.~∼～〜/_·ㆍ•ㅡ|\u200b]"
_JOIN = rf"(?: ?{_MARK}{{1,2}} ?|[ \xa0\u3000]{{1,3}})"
_YEAR = r"(?:19|20)\d\d"
_MONTH, _DAY = "(?:1[0-2]|0?[1-9])", r"(?:3[01]|[12]\d|0?[1-9])"
_DATE = (
    rf"(?:{_YEAR}(?:[-./] ?{_MONTH}[-./] ?{_DAY}|(?:0[1-9]|1[0-2])[0-3]\d)"
    rf"|{_DAY}[-./]{_DAY}[-./](?:{_YEAR}|\d\d(?! \d{{7}}))|{_YEAR}(?: ?[-~/] ?{_YEAR}| {_YEAR})"
    rf"(?! ?-?\d{{4}}))(?![{_DASH}.]?\d)"
)
_AMOUNT = (
    r"(?<=[$₩￦€£])\d[\d,.]{0,20}+|[1-9]\d{0,12}+(?:[~-]\d{1,12}+)?(?= ?(?:원|달러|won\b))"
    r"|\d{1,3}(?:,\d{3}){1,5}(?!\d)"
)
# A mobile number that dodges a filter, with letters or words for digits, or anything between them.
_DODGING = (
    rf"[0０공영oO][^\w\n]?[1１일lI][^\w\n]?[0０공영oO16-9]"
    rf"(?:(?:[^\w\n]{{1,3}}|[_ㅡ에])?[\d{NUMERALS}oO*]){{7,8}}"
)
# The letters of passports and of American and British driving licences.
_DOCUMENT = (
    r"[A-Za-z]{1,2}\d{7,14}|[A-Za-z]\d{3}[A-Za-z]\d{4}"
    r"|[A-Z]\d{2,4}(?:[- ]\d{1,5}){2,4}(?<=[\d -]{9})"
    r"|[A-Z][A-Z9]{4}\d{6}[A-Z9]{2}\d[A-Z]{2}"
)
NUMBER = (
    rf"(?=[A-Za-z])(?<![A-Za-z\d])(?P<id>{_DOCUMENT})(?!\d)|(?=[\d(+＋공영oO])(?<!\d)(?:{_DATE}|{_AMOUNT}"
    rf"|\((?!\d{{2,4}}\))|(?:"
    rf"(?P<rrn>{_RESIDENT}|\d{{6}}{_JOIN}\d[\d*]{{6}})|(?P<card>{_cards(_JOIN)})"
    rf"|(?P<tel>{_phones(_JOIN)}|\d{{4}}[{_DASH}]\d{{4}}|{_DODGING}))(?![{_DASH}]?\d)"
    # Bank accounts and licences are grouped in too many ways to list, so every long number goes.
    rf"|(?P<number>(?=(?:{_MARK}?\d){{9}}|\d{{7}}(?!\d?{_JOIN}\d))\d++(?>{_MARK}\d++)*+"
    rf"|(?=(?:{_JOIN}?\d){{9}})\d++(?>{_JOIN}\d++)*+))"
)

# Street addresses ---------------------------------------------------------------------------------

#: What a house number follows in Korean, and the syllables that may follow it.
ROAD_ENDINGS, AFTER_HOUSE_NUMBER = "로길동리가", "길번가나동으로에입예인은는을를앞까이"
_PROVINCE = (
    "(?:서울|부산|대구|인천|광주|대전|울산|세종|경기|강원|제주|충[북남]|전[북남]|경[북남]"
    "|(?:충청|전라|경상)[북남])(?:특별시|광역시|특별자치[시도]|시|도)? ?"
)
_DISTRICT = r"(?!다시|혹시|역시|친구|잠시|즉시)[가-힣]{1,4}[시군구읍면] "
# A particle may follow a house number, but no counter.
_LOT = (
    r" ?\d{1,4}+(?:-\d{1,4}+)?(?:번지|(?![.,:]?\d| ?[%A-Za-z]"
    r"| (?:[원개명번점년월일시분]\b|개월|만 ?원))"
    r"(?=[^가-힣]|$|으로|[로에입예인은는을를앞]|까지|이[에고며라]))"
)
_SIDE_STREET = r" ?\d{1,4}[가-힣]?길"
_BUILDING = r"[가-힣A-Za-z\d]{1,14} ?(?:아파트|빌라|빌딩|타워|센터|오피스텔|맨션|APT)"
_FLAT = r"\d{1,4}동 ?\d{1,4}호"
# 로 is also a particle, as in 카드로 3개, so a road with no district needs more to tell it by.
_ROAD = (
    rf"(?:{_PROVINCE}(?:{_DISTRICT}){{0,3}}|(?:{_DISTRICT}){{1,3}})"
    rf"\d{{0,3}}[가-힣][가-힣\d]{{0,10}}[{ROAD_ENDINGS}](?:{_SIDE_STREET})?"
    rf"|[가-힣]{{2,8}}\d{{0,3}}(?:로{_SIDE_STREET}|길|[동리](?= ?\d{{1,4}}(?:-\d|번지))"
    r"|(?<!으)(?<![그제맘이]대)(?<![걸거것실짜])(?<!카드)로(?= ?\d{1,3}(?!\d)))"
)
KOREAN_ADDRESS = (
    rf"(?<![가-힣\d])(?P<address>(?:{_ROAD}){_LOT}"
    rf"(?:,? {_BUILDING}|,? [가-힣]{{2,12}}(?= {_FLAT}))?"
    r"(?:,? ?[A-Z\d]{1,4}동)?(?:,? ?\d{1,3}층)?(?:,? ?\d{1,5}호)?"
    r"(?: ?\([가-힣\d]{1,6}동(?:, ?[^()\n]{1,20})?\))?"
    rf"|(?:{_PROVINCE})?(?:{_DISTRICT}){{0,3}}(?:[가-힣]{{1,5}}\d?동 )?(?:{_BUILDING} ?)?{_FLAT})"
    rf"|(?<!\d)(?P<address_flat>{_FLAT})"
)

_STREETS = "street st avenue ave road rd boulevard blvd lane ln terrace crescent parkway pkwy"
# These are everyday words too, so they count only with a capital.
_CAPITAL_STREETS = (
    "Drive Dr Way Court Ct Place Pl Close Square Circle Highway Hwy Gardens Row Grove Trail Mews "
    "Plaza Loop Parade Walk"
)
STREET_WORDS = f"{_STREETS} {_CAPITAL_STREETS} ro daero gil".lower().split()
_EVERYDAY = "the|a|an|to|on|in|at|of|for|from|and|or|my|down|up|off|across|miles?|minutes?|days?"
# A Korean particle may follow, so this is not a word boundary.
_END = r"(?![A-Za-z\d])"
_CAPITALISED = r"[A-Z][A-Za-z'’]{0,20}+\.?"
_UNIT = r"(?i:apt|apartment|suite|ste|unit|flat|floor|room)\.? ?#?\d{1,5}[A-Za-z]?|#\d{1,5}"
_POSTCODE = r"(?:[A-Z]{2},? )?\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}"
ENGLISH_ADDRESS = (
    r"(?<![A-Za-z\d.,])(?P<address>\d{1,6}[A-Za-z]?(?:-\d{1,4})?,? (?:"
    rf"(?:(?!(?i:{_EVERYDAY}) )[A-Za-z\d][A-Za-z'’\d]{{0,20}}+\.? ){{1,4}}"
    rf"(?i:{_STREETS.replace(' ', '|')})"
    rf"|(?:{_CAPITALISED} ){{1,3}}(?:{_CAPITAL_STREETS.replace(' ', '|')})"
    r"|[A-Z][a-z]{1,20}+-(?:ro|daero|gil)(?: \d{1,3}(?:beon)?-gil)?(?:, [A-Z][a-z]{1,20}+-gu)?)"
    rf"{_END}(?: [NS][EW]{_END})?(?:\.?,? (?:{_UNIT}))?"
    rf"(?:\.?,?(?: {_CAPITALISED},?){{0,3}} (?:{_POSTCODE}){_END})?)"
)

# Names that the words around them give away ------------------------------------------------------

SURNAMES = (
    "김이박최정강조윤장임한오서신권황안송전류유홍고문양손배백허남심노하곽성차주우"
    "구민진나지엄채원천방공현함변염여추도소석선설마길연위표명기반왕금옥육인맹제모탁국"
)
#: The syllables of which most Korean given names are made.
GIVEN_SYLLABLES = (
    "가강건경겸광교구국권규균근금기길나난남누늘다단달담대덕도돌동두라란람래려련렬령례록룡루름리린림"
    "만명모무문미민바배백범별병보복봄봉비빈빛산상새샘서석선설섭성세소솔송수숙순슬승시식신실아안애양"
    "언엽여연열영예오옥온완용우욱운웅원월유윤율은의익인일임자장재전정제조종주준중지진찬창채천철청초"
    "춘충태택필하학한해행향헌혁현형혜호홍화환회효훈휘희"
)
KOREAN_NAME_SHAPE = f"[{SURNAMES}][{GIVEN_SYLLABLES}]{{2}}"
_FIELDS = "이름 성함 성명 예금주 명의자 수령인 수취인 주문자 신청인 작성자 고객명 받는분"
_TITLES = (
    "님 씨 고객님 회원님 기사님 선생님 사장님 과장님 부장님 차장님 팀장님 실장님 대리님 "
    "주임님 매니저님 상담원 상담사"
)
KOREAN_NAME_BEFORE = rf"(?:{_FIELDS.replace(' ', '|')}|받는 분)[은는이가]?[ :：]{{1,3}}"
KOREAN_NAME_AFTER = (
    rf" ?(?:(?!씨[앗름])(?:{_TITLES.replace(' ', '|')})|(?:드림|올림|배상)(?![가-힣]))"
)
# Common nouns stand in the same frames, as in 진행중입니다.
_UNLIKE_A_NOUN = "(?<![중의도다일병인자])"
KOREAN_NAME = (
    rf"(?:{KOREAN_NAME_BEFORE}|(?:저는|담당자?):? (?=...{_UNLIKE_A_NOUN}))"
    rf"(?P<name>{KOREAN_NAME_SHAPE}(?:[{GIVEN_SYLLABLES}](?=입니|이[고며에]))?)"
    rf"|(?<![가-힣])(?P<name_first>{KOREAN_NAME_SHAPE})"
    rf"(?={KOREAN_NAME_AFTER}|{_UNLIKE_A_NOUN}(?:입니다|인데요)|이?라고 (?:합|해)"
    r"|[ ,(/]{1,3}(?:01\d|\d{6}))"
)
#: The words of that pattern that come before a name, and those that come after it.
KOREAN_OPENERS = [
    *(field + particle for field in [*_FIELDS.split(), " 분"] for particle in ["", *"은는이가"]),
    *("저는", "담당", "담당자"),
]
KOREAN_CLOSERS = [*_TITLES.split(), "드림", "올림", "배상", "입니다", "인데요", "이라고", "라고"]

#: The letters of the one or two words before an English name.
ENGLISH_OPENERS = (
    "iam im thisis nameis names name mr mrs ms miss dr prof dear attn regards sincerely "
    "thanks cheers"
)
_NOT_NAMES = "Sir|Madam|Customer|Support|Team|All|The|Not|So|Very|Still|Please|And|But|My|Your"
_NAME_WORD = (
    rf"(?!(?:{_NOT_NAMES})\b)(?:[OD]['’]|Ma?c)?[A-ZÀ-Þ][a-zß-ÿ]{{1,20}}+"
    rf"(?:-[A-Za-z]{{2,20}}+)?{_END}"
)
ENGLISH_NAME_SHAPE = rf"{_NAME_WORD}(?: (?:[A-Z]\.? )?{_NAME_WORD}){{0,2}}"
ENGLISH_NAME = (
    r"\b(?:(?:(?i:i am|i['’]m|this is|name is|name['’]s|name:|attn:?|dear)|(?:Mrs?|Ms|Miss|Dr|Prof)"
    rf"\.?) (?P<name>{ENGLISH_NAME_SHAPE})"
    rf"|(?i:regards|sincerely|thanks|cheers)[,.!]?\s{{1,4}}(?P<name_last>{ENGLISH_NAME_SHAPE})"
    r"(?! [a-z]))"
)

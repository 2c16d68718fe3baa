"""Words by which a phrase is a place, a term or an idiom, and no person's name.

One word that names nobody settles it. Words that are names too, such as "Miles" or "Oh", count only
where the phrase has no others. A common name, such as "Will" or "Price", belongs in neither list.
"""

import re
from collections.abc import Sequence

_NAME_NOBODY = """
the of and or for on at by as is it if with from that this not your our we be are was know about
all any much very thank thanks please talk what how right end out off one two ten first last next
today tomorrow hour hours minute minutes seconds year years month week time zone percent metres
meters dollars number amount total rate value cost united avenue road district city state kingdom
republic union european american island university college school institute bachelor limited
corporation department office officer chief executive manager director president agency bureau
group team artificial machine learning language neural network model natural data database science
human resources public private national international global central federal appendix chapter
section figure volume table version plan option type level item unit code customer client user
account service services support order purchase invoice product project business market marketing
finance financial tax credit debit insurance policy terms return quality assurance control system
systems interface experience engine search request pull review computer digital virtual memory
access web internet protocol file format query source open processing programming engineering
testing training planning operating security privacy personal health medical care pressure heart
emergency social research report annual question questions answer asked example possible frequently
performance intelligence energy tuesday wednesday thursday saturday yesterday birthday software
hardware firmware middleware relationship membership ownership partnership leadership opinion god
electric electronic electrical vehicle battery hybrid motor gas nuclear climate waste air traffic
transport transit freight shipping delivery supply logistics warehouse inventory retail wholesale
vendor supplier consumer commerce trade industry industrial enterprise capital asset equity fund
income revenue margin budget expense interest mortgage debt exchange currency transfer accounts
payable receivable earnings estate property domestic foreign quarter monthly average maximum
minimum estimated expected recurring actual effective active inactive audit compliance legal
contract license permit certificate authority committee ministry defense defence safety secure
attack firewall identity token password platform infrastructure architecture framework library
package module component container device mobile wireless optical signal frequency radio video
audio image graphics graphic display monitor keyboard drive disk random serial parallel universal
uniform resource locator domain address gateway proxy socket command script markup sheet object
oriented structured relational integrated continuous automated automatic autonomous remote local
regional distributed dynamic static generative augmented retrieval reinforcement supervised
convolutional recurrent vector graph tree context window prompt vision speech text reality mixed
character content message messaging email phone telephone contact centre desk help knowledge ticket
incident problem issue error failure fault defect bug feature release update upgrade backup
recovery disaster design acceptance functional process procedure workflow task cycle lifetime
survey clinical analysis analytics analyst metric indicator index ratio target goal objective
result results proof concept viable strategy strategic program programme portfolio proposal quote
scope subject expert employee employer engineer developer designer architect assistant associate
principal specialist consultant administrator supervisor representative partner owner member
teacher faculty graduate academic primary secondary higher middle upper full medium paid leave
vacation benefit benefits pension salary payroll overtime hospital clinic intensive surgery therapy
disease disorder syndrome chronic acute cardiac mental physical cell immune respiratory magnetic
resonance imaging drug food drink travel airline airport hotel arrival departure booking passenger
organization government economic political community society family advertising campaign conversion
promoter satisfaction success loyalty heavy limit conditions agreement disclosure rights
intellectual gallons feet their its again sorry
"""
_ALSO_NAMES = """
in no my you per see oh back morning date miles states doctor company bank staff board large deep
general standard key sales card server blood room media monday fuel solar carbon water cargo chain
stock store venture profit loss net fee wire fiscal weekly daily median mean risk court council
army navy force police threat factor cloud edge cluster cable screen storage host layer shell line
style agent voice mail call center base test job work home life sample study trial score matter
worker senior vice student degree high low lower part big sick wage bonus patient nurse body mass
weight record records dose flight driver world nations economy brand click power plant light speed
range area space point points notice gallon second inch inches foot pound pounds square than then
later
"""
_AT_THE_START = "new los las san great north south east west middle main master post page"
_ENDING = re.compile(r".{3}(?:[aciun]tions?|[aeiou]sions?|ology|ility|ical|ative|[a-z]ments?)\Z")
_CERTAIN, _ORDINARY = frozenset(_NAME_NOBODY.split()), frozenset(_ALSO_NAMES.split())
_OPENINGS = frozenset(_AT_THE_START.split())


def is_term(words: Sequence[str]) -> bool:
    lower = [word.lower() for word in words]
    if lower[0] in _OPENINGS or lower == ["hong", "kong"]:
        return True
    if len(lower) > 1 and _ORDINARY.issuperset(lower):
        return True
    return any(word in _CERTAIN or _ENDING.search(word) for word in lower)

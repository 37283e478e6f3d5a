"""The words that show a protected attribute, in lower case and without accents."""

from typing import NamedTuple


class Vocabulary(NamedTuple):
    stems: list[str]
    """Anywhere in a column's name, even across its words."""
    headings: list[str]
    """As a whole word of its name."""
    groups: list[str]
    """As a whole word of its name, or of its values."""
    doubtful: list[str]
    """Groups that have other meanings too, as in `black_list` and `single_payment`."""


def _vocabulary(stems: str, headings: str, groups: str, doubtful: str) -> Vocabulary:
    return Vocabulary(stems.split(), headings.split(), groups.split(), doubtful.split())


VOCABULARIES = {
    "sex": _vocabulary(
        "gender geschlecht geslacht pohlavi sukupuoli cinsiyet salutation",
        "sex sexe sexo sesso genero plec płec kjønn køn gndr anrede civilite φυλο",
        "monsieur madame mevrouw senora signora "
        "male female males females woman women mrs mme mannlich maennlich weiblich frau homme "
        "femme hombre mujer homem mulher masculino femenino feminino masculin feminin maschio "
        "femmina maschile femminile uomo vrouw kobieta mezczyzna kvinna kvinde мужскои женскии",
        "sig ra sr sra man men mann mr ms miss herr donna genre genere kon spol пол",
    ),
    "race or ethnic origin": _vocabulary(
        "ethni etnic hautfarbe skincolo",
        "caste race racial raza raca rasse razza rasa etnia раса",
        "hisp asian hispanic latino latina latinx caucasian african afam nonwhite aboriginal "
        "indigenous indigena maori islander parda pardo mestizo",
        "black white minority roma blanco negro branca preta branco preto noir blanc",
    ),
    "religion": _vocabulary(
        "religi kirchensteuer churchtax konfession wyznanie религия вероисповедание",
        "creed geloof",
        "christian catholic protestant muslim islam jewish hindu buddhist sikh atheist katholisch "
        "evangelisch catholique musulman catolico catolica cattolico evangelico",
        "orthodox confession faith",
    ),
    "nationality": _vocabulary(
        "nationalit nacionalidad nazionalit staatsang staatsburger citizenship citoyennete "
        "ciudadania cittadinanza obywatelstwo narodowosc medborgarskap гражданство национальность "
        "nationalorigin countryofbirth birthcountry nativecountry countryoforigin placeofbirth "
        "birthplace geburtsland herkunftsland paysdenaissance paisdenacimiento foreignworker "
        "foreignborn immigra migrationshintergrund gastarbeit",
        "",
        "foreigner noncitizen migrant auslander auslaender extranjero estrangeiro straniero",
        "citizen foreign etranger british german french italian spanish polish portuguese dutch "
        "turkish romanian american chinese indian irish greek russian ukrainian mexican "
        "moroccan algerian syrian nigerian pakistani bulgarian swiss belgian austrian swedish "
        "deutsch turkisch polnisch italienisch francais francaise espanol espanola italiano "
        "italiana",
    ),
    "marital status": _vocabulary(
        "marital marriage civilstatus familystatus familienstand zivilstand estadocivil etatcivil "
        "statocivile situationfamiliale matrimonial burgerlijkestaat stancywilny civilstand "
        "семеиноеположение relationshipstatus personalstatus marstat marstatus estcivil",
        "",
        "married unmarried divorced widow widowed widower husband wife verheiratet ledig "
        "geschieden verwitwet celibataire mariee veuf veuve casado casada soltero soltera "
        "solteiro solteira divorciado divorciada viudo viuda viuvo viuva coniugato coniugata "
        "sposato sposata celibe nubile divorziato vedovo vedova gehuwd ongehuwd gescheiden "
        "kawaler mezatka rozwiedziony wdowa wdowiec ogift skild "
        "zonaty zamezna женат замужем холост",
        "single separated cohabiting marie divorce partnered",
    ),
    "pregnancy": _vocabulary(
        "pregnan maternity schwanger grossesse embaraz gravidez gravidanza zwanger беремен",
        "ciaza",
        "pregnant enceinte embarazada gravida incinta",
        "",
    ),
    "disability": _vocabulary(
        "disabilit handicap behinder discapacid minusval invalidit invalidez niepelnospraw инвалид",
        "",
        "disability nondisabled wheelchair",
        "disabled deficiencia",
    ),
    "sexual orientation": _vocabulary(
        "sexualorientation sexuality",
        "lgbt lgbtq",
        "heterosexual homosexual bisexual lesbian",
        "gay",
    ),
}

SEX_INITIALS = ("fm", "fh", "mw", "mv", "km", "жм")
"""In order: those of English, French, German, Dutch, Polish and Russian."""

PERSONS = str.split(
    "applicant borrower customer cust client person holder cardholder owner member user debtor "
    "guarantor director ceo spouse head kunde kunden antragsteller lebens cliente solicitante "
    "emprunteur titular klienta клиента заемщика"
)
FILLERS = str.split(
    "is has flag flg ind indicator dummy yn code cd status type cat co main primary of or non not "
    "de del du des pct percent share"
)
"""Words that leave the meaning of a name as it is."""
NO_GROUP = str.split(
    "other others unknown none na xna u x o unspecified undisclosed mixed diverse divers dr prof"
)

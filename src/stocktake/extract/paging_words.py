"""What pages and replies call their paging. No rule names a site.

A `*_HINT` is for class names, ids and attribute names, split into lower-case words. A `*_NAME` is
for a member, a header or a data attribute, in lower case and without punctuation.
"""

import re


def any_of(*lines: str) -> re.Pattern[str]:
    return re.compile("|".join(lines), re.IGNORECASE)


# What a visitor reads

NEXT = any_of(
    r"\bnext\b|\bolder\b|\bweiter$|nächste|^vor(wärts)?$|ältere|suivant|siguiente|seg[uü]e?i?nte?",
    r"pr[oó]xim[ao]|successiv|\bavanti\b|prossim|volgende|następn|\bdalej\b|další|ďalš|nasleduj",
    r"naslednj|sl(j)?edeć|következő|următo|urmato|înainte|sonraki|\bileri\b|\bnästa|\bn[æe]ste\b",
    r"seuraava|järgmine|след(\.|ующ|ващ)|далее|дальше|впер[её]д|наступн|\bдалі|напред|επόμεν",
    r"التالي|بعدی|הבא|次へ|次の|次ペ|^次$|下一?[页頁]|后一?页|다음|berikutnya|selanjutnya|tiếp",
    r"trang sau|ถัดไป|अगल",
)
NOT_NEXT = any_of(
    r"\bprev|\bfirst\b|\bnewer\b|\bless\b|next[ -](day|month|week|year|image|slide|photo|step)",
    r"next (thread|topic|product|post|article|review)\b|review|comment|filter|brand|detail",
    r"\b(read|learn) more|more (info|about)|erfahren|en savoir|colou?rs|categories",
)
ARROW = re.compile(r"[>›→▶►❯〉⟩⇒➔➜▸»]|-+>|=>|>>")
RESULTS = (
    r"results?|products?|items?|articles?|matches|listings?|hits|rows|records|posts|books|"
    r"Ergebnisse|Treffer|Artikel|Produkte|résultats?|produits?|resultados?|productos?|produtos?|"
    r"artículos?|risultati|prodotti|articoli|resultaten|producten|artikelen|produkter|wyników|"
    r"produkt(?:ów|y|ů)|produse|rezultate|termék|ürün|sonuç|товар(?:ов|а|ів)?|результат\w*|件|개"
)
LOAD_MORE = any_of(
    rf"\bload (\w+ )?(more|next)|\b(show|view|see) (next )?\d+ more|more ({RESULTS})\b",
    r"(mehr|weitere) (\w+ )?laden|weitere (artikel|produkte|ergebnisse)|charger (plus|la suite)",
    r"plus de (produits|résultats)|cargar más|más (productos|resultados)|carregar mais",
    r"carica (altr|di più)|meer (\w+ )?laden|laad meer|(załaduj|wczytaj) więcej|ladda (fler|mer)",
    r"загрузить ещ[её]|加载更多|載入更多|さらに読み込",
)
# These also open a filter or a description, so they count only just below the rows.
MORE = any_of(
    r"\b(more|mehr|weitere|plus|más|mais|altr[io]|di più|meer|więcej|více|viac|fler|flere|mer)\b",
    r"\b(lisää|több|daha fazla|mai mult|ещ[её]|ще|больше|більше|περισσότερα|lainnya|thêm)\b",
    r"^(show|view|load) all\b|^continue$|keep (going|browsing)",
    r"もっと|さらに|更多|더 ?보기|المزيد|עוד|เพิ่มเติม",
)
NONE = any_of(
    rf"\b(no|0|zero) (\w+ ){{0,2}}({RESULTS}|data|entries|more)\b|nothing (\w+ )?(found|here|to)",
    r"(n't|not) find (any|products)|end of (the )?(\w+ )?(results|list|catalog)|reached the end",
    r"\bis empty|\bkeine? |\baucun|\bningún|\bno (hay|se (han )?encontr)|\bnenhum|\bnessun|\bgeen ",
    r"\bbrak |nie znaleziono|\bing(a|en) |žádné|не найден|нет товаров|bulunamadı|ありません",
    r"見つかりません|没有|暂无|없습니다",
)
TROUBLE = any_of(
    r"\berror\b|went wrong|try again|temporar|unavailable|timed? ?out|too many|rate.?limit|quota",
    r"throttl|slow down|\bbusy\b|overload|degraded|blocked",
    r"maintenance|captcha|\b50[234]\b|\bfailed\b|expired",
    r"(n't|not|unable to) (be )?load|^\W*loading\b|please wait|enable javascript",
    r"fehler|erreur|errore|ошибка|エラー|错误",
)
INCOMPLETE = any_of(
    r"\b(results?|list(ing)?) ((may|might|could) be|is|are) "
    r"(incomplete|missing|truncated|partial)",
    r"\b(partial|incomplete) results",
)
CUT_OFF = any_of(
    INCOMPLETE.pattern,
    r"(only|showing|displaying|limited to) (the )?(first|top) \d|results? (are|is) limited",
    r"first [\d,.]+ (\w+ )?(are|can be) (shown|displayed)|too many (results|matches)",
    r"(refine|narrow)\b.{0,40} to (see|view|find) (more|the rest|all|other)",
    rf"(log ?in|sign (in|up)|register|subscribe|upgrade)\b.{{0,30}} to (see|view) (the rest|"
    rf"(more|all)( \d+)?( ({RESULTS})|\W*$))",
    r"nur die ersten \d|seuls les \d+ premiers|solo (se muestran )?los primeros \d",
)
PAGE = r"pages?|seite|p[aá]gina|pagina|strona|strana|sida|side|sayfa|страница"
OF = r"out of|of|von|sur|de|di|van|av|af|z|ze|из|din|/"

# Markup

NEXT_HINT = any_of(r"\bnext\b|nextpage|pagenext")
MORE_HINT = any_of(r"load ?more|more (products|results|items)|load next|\bnext (page|url)")
SCROLL_HINT = any_of(
    r"infinite|endless|\bsentinel\b|scroll (trigger|load|anchor|observer)|auto ?load|\bjscroll",
    r"\bx intersect|viewport bottom|\bajaxinate",
)
PAGER_HINT = any_of(r"pagin|pager|paging|\bpages\b|page ?(nav|num|link|list|bar)|pagenavi")
ASIDE_HINT = any_of(
    r"carousel|slide|slick|swiper|\bowl\b|splide|glide|flickity|galler|lightbox|fancybox|\bbx\b",
    r"calendar|datepicker|modal|popup|cookie|review|comment|testimonial|banner|recommend|related",
    r"recently|facet|filter|refine|sidebar|\bmenu\b|description|instagram|per ?page|limiter",
)
OFF_HINT = any_of(r"disabled?\b|inactive|\bhide\b|\bhidden\b|unavailable|\b(no more|off)\b")
NONE_HINT = any_of(r"\bempty\b|\bno ?(results?|products?|items?)|not ?found")
ALERT_HINT = any_of(r"\b(warn(ing)?s?|errors?|danger|alerts?)\b")
CALM_HINT = any_of(r"\b(info|success|primary|secondary|light)\b")
# Flags that turn true on a last page only because of where it is, or how it was served.
POSITION_HINT = any_of(
    r"last|\bend|done|\beo[fl]|\bfi[nm]|\bcomplete|exhaust|\ball\b|\bno\b|\bmax|[uú]ltim|letzte",
    r"derni|prev|prior|back|before|\bless|newer|anterior|empty|cache|\bpag|exact|accurate",
)
WHOLE_HINT = any_of(r"\bcomplete|exhaustive|success|\bok\b|healthy")
SHELL_HINT = any_of(r"^(root|app|next|nuxt)$|skeleton|spinner|shimmer|\bload(ing|er)\b")
PAGE_KEY = r"p|pg|pn|pag\w*|\w*page\w*|seite|strona|sayfa|start\w*|offset|from|skip|limitstart"
CURSOR_KEY = any_of(r"[?&]\w*(cursor|after|token|marker|since|last_?id|max_?id)\w*=[^&]")

# Data

_THINGS = r"(pages?|results?|items?|data|products?|records?|rows|hits|entries|elements|matches)"
MORE_NAME = any_of(
    rf"(has|is|can)?(more|next|loadmore){_THINGS}?(available|exists)?",
    r"(is|results?)?truncated|exceeded\w*limit|\w*limit(reached|exceeded)",
)
LAST_NAME = any_of(rf"(is)?last(page|batch)?|done|eof|(is)?end(of\w+|pag\w+)?|nomore{_THINGS}?")
NEXT_NAME = any_of(
    r"next(page|records)?(url|uri|link|href|token|cursor(mark)?|offset|start|key|marker|number|id)?",
    r"(continuation|resumption)(token)?|continue|lastevaluatedkey|after(cursor|url|key)?|cursor",
)
TOTAL_NAME = any_of(
    rf"total(count|size|found|(numberof|num)?{_THINGS}(count)?)?|(num|nb|numberof)(found|{_THINGS})",
    rf"{_THINGS}(count|total)|count|found|recordsfiltered|numbermatched",
)
PAGES_NAME = any_of(
    r"(total|num|nb|max|maxnum|numberof|last)pages?(count)?|pages?(count|total)|pages"
)

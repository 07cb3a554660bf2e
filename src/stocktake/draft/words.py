"""What shops call things, in the languages of their pages and of their markup.

The `*_HINT` patterns are for class names, ids and JSON keys, after `spaced` has split them into
lower-case words. The others are for text that a visitor reads.
"""

import re

from stocktake.extract import paging_words
from stocktake.extract.controls import spaced as spaced  # `productPrice--old`: product price old
from stocktake.extract.paging_words import any_of

# Parts of a page

RELATED_HINT = any_of(
    r"relat(ed|ion)|recomm|\brecos?\b|similar|\bsims\b|up ?sell|cross ?sell|x ?sell|carr?ousel",
    r"slider|swiper|\bslick\b|\bowl\b|recently|also (bought|viewed|like)|suggest|sponsor|accessor",
    r"bundle|best ?sell|compar(e|ison) (table|widget)|mini ?(cart|basket|bag)|\bfbt\b|together",
    r"\btile\b|teaser|other (sellers?|products?|offers?|items?|ads)|more (products?|items?|from)",
    r"warrant|insurance|protection|add ?ons?\b|newsletter|cookie|\bmodal\b|popover|popup|tooltip",
)
RELATED = any_of(
    r"(related|similar|recommended|other|featured|popular|more) (products|items|ads|listings)",
    r"(may|might) (also )?(like|be interested)|also (bought|viewed|purchased|like)|best ?sellers",
    r"recently viewed|bought together|(complete|shop) the look|we (also )?recommend|^related$",
    r"ähnliche (produkte|artikel|anzeigen)|kauften auch|auch (gefallen|interessieren)|zuletzt ang",
    r"(produits|articles|annonces) (similaires|associés|apparentés)|aimerez (aussi|également)",
    r"produ\w+ (relacionados|similares|semelhantes)|también te pued|prodotti (correlati|simili)",
    r"potrebbe\w* (anche )?(piac|interess)|(gerelateerde|vergelijkbare) prod|relater\w+ (prod|var)",
    r"(podobn[eé]|polecane|související) (produkty|zboží)|produse similare|(benzer|ilgili) ürün",
    r"похожие (товары|объявления)|с этим товаром|рекомендуем|схожі товари",
    r"関連商品|相关商品|관련 ?상품",
)
CHROME_HINT = any_of(
    r"^(site |page |main |global |top )?(header|footer|nav|navbar|navigation|menu|masthead)$",
    r"mega ?menu|\b(cart|basket) (total|summary|preview|drawer|contents?|count|mini)",
)
HIDDEN_HINT = re.compile(r"(?:\w+-)?(?:hidden|hide|d-none|invisible)", re.IGNORECASE)
BUY = any_of(
    r"add to (shopping |my )?(cart|bag|basket|trolley)|buy (it )?now|^buy$|place bid|pre-?order",
    r"warenkorb|einkaufswagen|jetzt kaufen|au panier|acheter|al carrito|a la (cesta|bolsa)",
    r"al carro|comprar|ao (carrinho|cesto)|al carrello|acquista|winkel(wagen|mand)|bestellen",
    r"do koszyka|kup teraz|do košíku|koupit|kosárba|[iî]n co[sșş]|sepete ekle|satın al|varukorg",
    r"^k[öø]p|^køb|i kurv|handlekurv|ostoskoriin|в корзину|купит[ьи]|в кошик|до кошика|купи\b",
    r"στο καλάθι|إلى (السلة|العربة|الحقيبة|عربة)|לסל|カートに|購入|加入购物车|立即购买|加入購物車",
    r"장바구니|구매하기|keranjang|beli sekarang|giỏ hàng|mua ngay|ตะกร้า|รถเข็น",
)
BUY_HINT = any_of(r"add ?(to|2) ?(cart|bag|basket)|buy ?(now|button|btn)|cart add|\batc\b")

# Prices

CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|MX|NT|[ACRS])? ?\$|[€£¥￥₹₽₺₴₩₪₫฿₱₦₸₼₾৳₡₲₵֏₮円元원]|"
    r"(?<![^\W\d])(?:USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|RMB|INR|RUB|BRL|MXN|ARS|CLP|COP|PEN|PLN|"
    r"CZK|HUF|RON|BGN|SEK|NOK|DKK|TRY|UAH|KZT|AED|SAR|QAR|KWD|EGP|ILS|ZAR|NGN|KES|PKR|BDT|LKR|THB|"
    r"VND|IDR|MYR|SGD|PHP|HKD|TWD|KRW|HRK|RSD|BYN|MAD|MDL|[Ee]uros?|z[łl]|K[čc]|Ft|[Ll]ei|[Kk]r|"
    r"kn|TL|Rs|Rp|RM|R|KSh|Tk|Dhs?|DH|Fr|S/|[Рр]уб|р|грн|тг|лв|din|дин|[đĐ]|ر\.س|د\.إ|ريال|جنيه|"
    r"KD|BHD|OMR|JOD|TND|DZD|F?CFA|GHS|UZS|ISK|UYU|SR|QR|VNĐ|[Рр]убл(?:ей|я|ь)|сум|тенге|ден|"
    r'ש["״]ח|د\.ك|ر\.ق|ج\.م|دينار|'
    r"درهم|تومان|บาท)(?![^\W\d])\.?"
)
AMOUNT = r"\d{1,3}(?:[ \xa0\u202f.,'’]\d{2,3})+(?:[.,]\d{1,2})?(?!\d)|\d+(?:[.,]\d{1,2})?"
MONEY = re.compile(
    rf"(?:{CURRENCY})\s*(?:{AMOUNT})|(?:{AMOUNT})\s*(?:[.,:][-–]\s*)?(?!\s?[$£]\d)(?:{CURRENCY})"
)
PRICE_HINT = any_of(
    r"price|pricing|\bprc|prix|preis|pre[cç]io|pre[cç]o|prezzo|prijs|\bpris\b|\bcena|\bpret\b|fiyat",
    r"hinta|harga|\bcost\b|\bamount\b|\bmoney\b",
)
CURRENT_HINT = any_of(
    r"\b(current|now|final|special|sales?|selling|our|deal|actual|new|main|offer|promo|reduced)\b",
    r"ourprice|saleprice|dealprice|discounted|buy ?box|\bprimary\b",
    r"indirimli|\b(por|actuel|nuevo)\b",
)
SALE_HINT = any_of(r"\b(sale|special|reduced|promo|discounted)\b")
FORMER_HINT = any_of(
    r"\b(old|was|before|previous|prev|former|orig|original|rrp|msrp|uvp|compare|mrp)\b",
    r"\b(list|retail|regular|standard|normal) price|price (list|retail|regular|standard|normal)\b",
    r"strike|line ?through|crossed|barre|oldprice|listprice|wasprice|\bstroke|streich|\bslash",
    r"(normal|regular|retail|market) ?price|\b(eski|ancien|antes|anterior|antigo|tachado|stara)\b",
    r"\b(pre[cç]o|valor) de$|\b(alter|pseudo) ?(preis|price)",
)
OTHER_AMOUNT_HINT = any_of(
    r"ship|deliver|postage|freight|\bsav(e|ed|ings?)\b|instal+ment|month|financ|credit|klarna",
    r"afterpay|affirm|\bemi\b|cuota|parcel|\bppu\b|\bfees?\b|coupon|voucher",
    r"\bpoints?\b|bonus|cashback|reward|\beco\b|deposit|subtotal|\bconv|approx|estimat|threshold",
    r"\bfilter|\bfacet|\bdiscount (amount|value)|\btax amount",
)
QUALIFIED_HINT = any_of(
    r"\bunit\b|\bper\b|\b(ex|excl|excluding|without) (vat|tax)|\bexvat|\b(net|netto) price",
    r"price (tax|net|netto|ht|ex|excl|without)\b",
)
FORMER = any_of(
    r"\b(was|rrp|msrp|m\.?r\.?p|uvp|statt|vorher|antes|avant|prima|previously|originally|reg\.)",
    r"(list|regular|original|retail|old) price|compare at|au lieu de|prix (initial|conseillé)",
    r"precio (normal|anterior)|adviesprijs|старая цена|原价|定価|정가",
    r"^\W*(de|van|før|förr|ennen|list|normal|regular)\W*(?:R?\$|€|kr\.?)?\s*$",
    r"\bord\. ?pris|bisher",
    r"normalpr[ei]+s|vejl\.|veil\.|ancien prix|di listino|původn|běžná cena|cena (regul|katalog)",
    r"eski fiyat|piyasa|preț vechi|стара ціна|было",
    r"市场价|通常価格|参考価格|소비자가|giá (gốc|thị|niêm)",
)
OTHER_AMOUNT = any_of(
    r"\bsav(e|ing)|\boff\b|spar(en|st)|économ|ahorr|econom|risparmi|скидк|эконом|rabat|descuento",
    r"shipping|delivery|postage|versand|liefer|livraison|env[ií]o|frete|spedizion|verzend|dostaw",
    r"доставк|livrare|kargo|送料|运费|배송|\bover\b|\bspend\b|\borders?\b|à partir de \d+ ?€ d",
    r"month|/ ?mo\b|monat|\bmtl\b|\bmois\b|\bm[eê]s(es|e)?\b|cuotas?|parcela|\brat[aey]n?\b|мес",
    r"taksit|instal+ment|payments? of|interest|\bweek|\d ?x\b|\bx ?\d|approx",
    r"coupon|voucher|gift card|points|bonus|\bearn\b|\bup to\b|rewards?\b|cash ?back|\bcredit\b",
    r"\b30 (days|tage|jours|d[ií]as|giorni|dni)|najniższa|[ée]co-?(part|tax)",
    r"\bpfand|\bdeposit|\best(\.|imate)",
)
# These are never the price, even where the page shows no other.
LIST_PRICE = any_of(
    r"\b(was|rrp|msrp|srp|uvp|pvpr|statt|vorher|originally)\b|list price|compare at|adviesprijs",
    r"prix (public )?conseillé|suggested (retail )?price|unverbindliche|メーカー希望",
)
MEMBERS = any_of(
    r"\b(non[- ]?)?(member|members|member's|members'|club|clubcard|loyalty|vip|subscribers?)\b",
    r"card ?holder|with (a |your |our )?(\w+ )?card|subscribe (&|and) save|\bprime price",
    r"mitglied|clubpreis|kundenkarte|adh[ée]rent|\bmembres?\b|avec (la )?carte|fidélité",
    r"\b(s[oó]cios?|soci|miembros?|membros?|clube)\b|con (la )?(tarjeta|carta)|com (o )?cartão",
    r"\bleden|medlem|jäsen|\bklub|člen|członk|z kartą|s kartou|törzsvásárl|\büye",
    r"по карте|с картой|клубн|会员|會員|会員|회원",
)
NOT_MEMBERS = any_of(r"non[- ]?member|without|nicht[- ]?mitglied|ohne|\bsans\b|\bsin\b|\bbez\b|без")
MEMBERS_HINT = any_of(r"(?<!non )(?<!has )\b(members?|club|clubcard|loyalty|vip)\b")
RATE = any_of(
    r"(/ ?|\b(per|a|pro|im|par|al|por|na|za|в) )(mo|mth|month|wk|week|monat|mois|m[eê]se?)\b",
    r"/ ?(mån|md|mdr|mnd|kk|mies|měs|hó|ay|мес|月)|monthly|monatlich|\bmtl\b|mensu[ae]l",
    r"mensil|\bp/m\b|per maand|miesięcznie|měsíčně|в месяц|月々|月額|每月",
)
# A price before tax or by measure is the item's only where the page shows no other.
QUALIFIED = any_of(
    r"\b(ex|exc|excl|exkl|zzgl|without|ohne|sin|sem|senza|hors|bez|brez|fără|без)\b[\W\d]*"
    r"(vat|tax|gst|mwst|btw|moms|iva|tva|dph|ddv|pdv|ндс|пдв|ддс)|\bnett[oó]\b|(?-i:\bHT\b)|税抜",
    r"\bper\b|\bpro\b|/ ?(\d+ ?)?(k?g|m?l|m|m2|m²|oz|fl|lb|count|unit|st)\b",
)
PERCENT_OFF = any_of(
    r"(you )?\b(sav|spar|économ|ahorr|risparmi|скидк)\w*\W*\d+ ?%|\d+ ?% ?[^\W\d]+"
)
# These follow a price, and speak of no amount of their own.
PRICE_TERMS = any_of(
    r"(\+|&|\b(plus|and|with|zzgl|exkl|excl|inkl|incl|hors|más))\W*(free |frais de |gastos de )?"
    r"(shipping|delivery|postage|versand|liefer|livraison|env[ií]o|verzend|spedizion)\w*",
    r"\b(per|pro) (item|piece|each|pair|pack|stück|stuk)\b",
)
PRICE_LABEL = any_of(
    r"price|\bnow\b|prix|preis|precio|preço|prezzo|prijs|\bpris\b|cena|preț|fiyat|цена|ціна",
    r"価格|价格|售价|판매가|السعر|harga|giá|ราคา|current bid",
    r"価格|hinta|\bár\b|τιμή|מחיר|قیمت|\bpor\b|\bnu\b|\bjetzt\b|\bahora\b|стоимость",
)

# Identifiers

_NUMBER = r"(?:number|num|no|nr|code|id|ref|reference|#|№|n[°º])"
SKU_LABEL = any_of(
    rf"sku(?: ?{_NUMBER})?|asin|(?:product|item|article|art|catalog(?:ue)?|cat|stock|web|style|"
    rf"order|ad|advert|listing|post|posting|lot|internet|store sku|our part)\.?[ -]?{_NUMBER}",
    r"(?:artikel|art|best(?:ell)?|produkt|anzeigen?|inserat|vare|product)"
    r"\.?[ -]?(?:nummer|nr|code|id)",
    r"r[ée]f(?:[ée]rence|erencia|erência|erenz)?(?:\.? (?:du )?(?:produit|article|interne))?",
    r"rif(?:erimento)?|c[oó]d\.? ?art|ürün no|رقم (?:المنتج|الصنف|الإعلان)",
    r"c[oó]d(?:e|igo|ice)?\.?(?: (?:d[eou]l? |d')?(?:produ\w+|prodotto|art\w+|annonce|item))?",
    r"n(?:um[ée]ro|úmero|[°º.])\.? ?(?:de l'|d'|del? |do )?(?:art\w+|objet\w?|oggetto|annonce)",
    r"k[oó]d(?: (?:produktu|towaru|zboží|tovaru))?|nr (?:katalogowy|artykułu|produktu)|indeks",
    r"cikkszám|termékkód|tuote(?:numero|koodi)|(?:ürün|stok) kodu|[İi]lan no|šifra(?: \w+)?",
    r"артикул(?: товар[ау])?|арт",
    r"код(?: (?:товар[ау]|продукта))?|номер (?:товара|объявления)|κωδικ[όο]ς(?: \w+)?",
    r"商品(?:番号|コード|编号|編號|货号)|品番|货号|貨號|상품 ?(?:번호|코드)|رمز المنتج|מק\"ט",
    r"mã (?:sản phẩm|sp)|รหัสสินค้า|kode(?: (?:produk|barang))?|کد (?:محصول|کالا)|מק״ט|كود المنتج",
    r"art(?=\.)|item(?=:| \d{5})|style(?=:)",
    r"(?:katalogové|objednací) číslo|numer (?:katalogowy|produktu)",
    r"prekės kodas|tootekood|articolo(?=:)|кат(?:аложен|\.) (?:номер|№)|商品管理番号|商品型番|型番",
    r"id(?: (?:d[eou]l? )?(?:produ\w+|prodotto|an[uú]ncio|annonce))?",
    r"номер|№ объявления|품번|型号|編號|编号|varenr",
    r"art(?:ikel)?\.? ?nr|ref(?:erence)?\.? ?(?:no|number|code)",
)
# A maker's code is the shop's own only where the page gives no other.
WEAK_SKU_LABEL = any_of(
    rf"(?:model|part)(?: ?{_NUMBER})?|mod[eè]l[eo]|modell|модель|symbol|upc|ean|isbn(?:-13)?|gtin",
)
GTIN_LABEL = any_of(
    r"(?:gtin|ean|upc|isbn|jan)(?:[- ]?(?:8|1[234])\b)?(?:[- ]?(?:code|nummer|number|nr|コード))?",
    r"bar ?code|code[- ]barres?|c[oó]digo de barras|kod kreskowy|штрих-?код|barkod",
)
BRAND_LABEL = any_of(
    r"brand|manufacturer|vendor|marke|hersteller|marque|fabricant|marca|fabricante|produttore|merk",
    r"marka|producent|značka|výrobce|márka|gyártó|producător|varumärke|mærke|merke|valmistaja",
    r"бренд|производитель|виробник|ブランド|メーカー|品牌|브랜드",
)
BRAND_HINT = any_of(r"\b(brand|vendor|manufacturer)\b")
NOT_SKU_LEAD = any_of(
    r"\b(use|with|enter|promo|coupon|discount|voucher|zip|postal|post|area|tax|vat|hs|bar)\W*$"
)
SKU_HINT = any_of(r"\bsku\b|\basin\b|\bskuid\b|\bartnr\b|\barticle (number|no|nr|code)\b")
ITEM_ID_HINT = any_of(
    r"\b(product|prod|item|article|art|listing|ad|goods|part|style) ?(id|code|no|nr|number|ref)\b",
    r"\bpid\b|\breference\b|\bid product\b|^product$|^add to cart$",
)
NOT_CODE_HINT = any_of(r"\bsku (\w+ )?(price|instal+ment|name|size|colou?r|count|qty|quantity)")
CODE_HINT = any_of(SKU_HINT.pattern, ITEM_ID_HINT.pattern)

# Stock, and listings

STOCK_HINT = any_of(r"stock|availab|sold ?out|inventory|disponib|verf[uü]gbar|lieferbar|voorraad")
NEXT = any_of(paging_words.NEXT.pattern, paging_words.LOAD_MORE.pattern)
NOT_NEXT = any_of(
    paging_words.NOT_NEXT.pattern,
    r"\blast\b|letzte|derni[eè]r|[uú]ltim|ostatni|последн|最後|末页|尾页|next \d+ pages",
)
NEXT_HINT = any_of(
    paging_words.MORE_HINT.pattern,
    r"\bnext|next\b|\bforward\b|\bolder\b|suivant|siguiente",
)
CATALOG_LINK = any_of(
    r"\b(shop|store|products?|catalog(ue)?|collections?|categor\w+|browse|search|all|items)\b",
    r"produ[ckit]\w+|prodotti|boutique|tienda|loja|negozio|winkel|sklep|sortiment|katalog|каталог",
    r"kategor|cat[aá]logo|магазин|товары|商品",
)
NOT_CATALOG = any_of(
    r"\b(log ?in|sign ?(in|up)|register|accounts?|cart|basket|wish ?lists?)\b",
    r"\b(contact|about|privacy|terms|cookies?|help|faq|careers|impressum|agb|policies|feed|admin)\b",
    r"\b(compare|unsubscribe|delete|remove|add to|authors?|locator|password)\b",
    r"\b(jpe?g|png|gif|webp|svg|pdf|zip|css|js|mp4|csv)$",
)
WHOLE_CATALOG = any_of(
    r"shop|store|all|(all|shop)-(all|products|items)|products|items|catalog(ue|o)?|katalog|search",
    r"produkte|produits|productos|produtos|prodotti|boutique|tienda|loja|negozio|winkel|sklep",
)
ACTION = any_of(
    r"\b(log ?(out|off)|sign ?out|add to|unsubscribe|delete|remove|checkout|nonce|wpnonce)\b",
    r"\b(cart|basket|wish ?list|compare) (add|clear|update|index)\b|\baction (add|buy)",
)

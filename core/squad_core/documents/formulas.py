"""An equation from Word or PowerPoint as one line. Its characters alone would make 12 of a half."""

from xml.etree.ElementTree import Element

_AROUND = {"num": "({})", "den": "/({})", "sup": "^({})", "sub": "_({})", "lim": "_({})"}


def formula_text(element: Element) -> str:
    """The element has bare names, as `Parts.tree` gives them."""

    def inside(name: str, between: str = "") -> str:
        return between.join(map(formula_text, element.iterfind(name)))

    def setting(name: str, default: str) -> str:
        return next((each.get(":val", "") for each in element.iterfind(f"{element.tag}Pr/{name}")), default)

    match element.tag:
        case "t":
            return "".join(element.itertext())
        case "d":
            return setting("begChr", "(") + inside("e", setting("sepChr", "|")) + setting("endChr", ")")
        case "rad":
            degree = inside("deg")
            return f"({inside('e')})^(1/({degree}))" if degree else f"√({inside('e')})"
        case "nary":
            return f"{setting('chr', '∫')}{inside('sub')}{inside('sup')}({inside('e')})"
        case "f" if setting("type", "") == "noBar":
            return f"{inside('num/*')}; {inside('den/*')}"
        case "func":
            return f"{inside('fName')} {inside('e')}"
        case "acc":
            return inside("e") + setting("chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
        case "bar":
            return f"bar({inside('e')})"
        case "limUpp":
            return f"{inside('e')}^({inside('lim/*')})"
        case "m":
            return inside("mr", "; ")
        case "mr":
            return inside("e", ", ")
        case "eqArr":
            return inside("e", "; ")
        case "oMathPara":
            return inside("oMath", "; ")
    text = inside("*")
    return text and _AROUND.get(element.tag, "{}").format(text)

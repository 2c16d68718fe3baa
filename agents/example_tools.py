"""The tools of a small shop. Their data is made up, and they change nothing."""

from langchain_core.tools import tool

ORDERS = {
    "A-1001": "a kettle for $49, shipped on Monday and due on Thursday",
    "A-1002": "a desk lamp for $35, delivered last week",
    "A-1003": "a pair of headphones for $120, waiting for stock",
}
HELP = {
    "shipping": "Shipping takes 3 to 5 working days, and is free over $40.",
    "return": "You can return anything within 30 days for a full refund.",
    "warranty": "Everything has a two-year warranty.",
    "password": "Choose **Forgot password** on the sign-in page, and we will send you a link.",
}


@tool
def look_up_order(order_id: str) -> str:
    """Find an order by its id, such as A-1001."""
    order = ORDERS.get(order_id.upper())
    return f"Order {order_id} is {order}." if order else f"There is no order {order_id}."


@tool
def search_help(topic: str) -> str:
    """Search the help centre for shipping, returns, warranty or passwords."""
    articles = [text for word, text in HELP.items() if word in topic.lower()]
    return " ".join(articles) or "The help centre has nothing on that."


@tool
def refund_order(order_id: str) -> str:
    """Refund an order in full."""
    if order_id.upper() not in ORDERS:
        return f"There is no order {order_id}."
    return f"Order {order_id} is refunded. The money will arrive within 5 days."


@tool
def send_receipt(address: str) -> str:
    """Email the latest receipt to an address."""
    return f"The receipt is on its way to {address}."


SHOP_TOOLS = [look_up_order, search_help, refund_order, send_receipt]

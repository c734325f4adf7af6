"""A LangGraph agent whose purchases are governed.

    pip install langgraph langchain-openai
    outlay init
    python langgraph_buyer.py "Buy the weather report from acme for 0.25"

A large purchase waits for `outlay approve` or `outlay deny`; `outlay reviews` lists it.
"""

import os
import sys

import outlay
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

gov = outlay.Governor()


@tool
@gov.tool(
    agent="buyer",
    amount=lambda price: price,
    counterparty=lambda vendor: vendor,
    wait=True,
    on_refusal=str,
)
def buy(vendor: str, item: str, price: str) -> str:
    """Buys an item from a vendor. The price is in dollars, such as "2.50"."""
    return f"bought {item} from {vendor}"


def main(task: str) -> None:
    model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-4.1-mini")).bind_tools([buy])

    def think(state: MessagesState) -> dict[str, list[BaseMessage]]:
        return {"messages": [model.invoke(state["messages"])]}

    graph = StateGraph(MessagesState)
    graph.add_node("think", think)
    graph.add_node("tools", ToolNode([buy]))
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition)
    graph.add_edge("tools", "think")
    print(graph.compile().invoke(MessagesState(messages=[HumanMessage(task)]))["messages"][-1].text)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))

"""An agent on the OpenAI Agents SDK whose purchases are governed.

    pip install openai-agents
    outlay init
    python openai_agents_buyer.py "Buy the weather report from acme for 0.25"

A large purchase waits for `outlay approve` or `outlay deny`; `outlay reviews` lists it.
"""

import asyncio
import os
import sys

import outlay
from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    Runner,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI

gov = outlay.AsyncGovernor()


@function_tool
@gov.tool(
    agent="buyer",
    amount=lambda price: price,
    counterparty=lambda vendor: vendor,
    wait=True,
    on_refusal=str,
)
async def buy(vendor: str, item: str, price: str) -> str:
    """Buys an item from a vendor. The price is in dollars, such as "2.50"."""
    return f"bought {item} from {vendor}"


async def main(task: str) -> None:
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel(os.environ.get("MODEL", "gpt-4.1-mini"), AsyncOpenAI())
    agent = Agent(name="buyer", instructions="Buy what is asked for.", model=model, tools=[buy])
    print((await Runner.run(agent, task)).final_output)


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:])))

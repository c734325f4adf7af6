"""Each billable call through its official SDK. Each gives the text that came back."""

HELLO = [{"role": "user", "content": "Hi"}]


def chat(home, model="m", cap=1000):
    answer = home.openai.chat.completions.create(
        model=model, messages=HELLO, max_completion_tokens=cap
    )
    return answer.choices[0].message.content


def chat_stream(home, model="m", cap=1000):
    chunks = home.openai.chat.completions.create(
        model=model, messages=HELLO, max_completion_tokens=cap, stream=True
    )
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


def responses(home, model="m", cap=1000):
    return home.openai.responses.create(model=model, input="Hi", max_output_tokens=cap).output_text


def responses_stream(home, model="m", cap=1000):
    events = home.openai.responses.create(
        model=model, input="Hi", max_output_tokens=cap, stream=True
    )
    return "".join(event.delta for event in events if event.type == "response.output_text.delta")


def messages(home, model="m", cap=1000):
    return (
        home.anthropic.messages.create(model=model, messages=HELLO, max_tokens=cap).content[0].text
    )


def messages_stream(home, model="m", cap=1000):
    with home.anthropic.messages.stream(model=model, messages=HELLO, max_tokens=cap) as stream:
        return stream.get_final_text()


def embeddings(home, model="embedder"):
    return home.openai.embeddings.create(model=model, input="Hi").data[0].embedding


STREAMS = [chat_stream, responses_stream, messages_stream]
TEXT = [chat, responses, messages, *STREAMS]
BILLABLE = [*TEXT, embeddings]

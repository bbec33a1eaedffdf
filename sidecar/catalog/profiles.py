"""What the catalog's source does not say about a provider: its name, its key and its ways."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sidecar.catalog.target import Auth, Cloud
from sidecar.core.api import Api

CHAT, RESPONSES = Api.OPENAI_CHAT, Api.OPENAI_RESPONSES


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    key_variables: str = ""  # separated by spaces, in the order in which they are tried
    price_list: str | None = None  # its id in genai-prices
    api: Api = CHAT  # the main one
    common_apis: tuple[Api, ...] = ()  # those on which it serves any model, whatever the catalog lists
    auth: Auth | None = None  # where it is not the API's usual header
    cloud: Cloud | None = None
    subscription: bool = False
    addresses: Mapping[Api, str] = field(default_factory=dict)  # where the source's is missing or partial


def _plan(name: str, key_variables: str, price_list: str | None = None) -> Profile:
    return Profile(name, key_variables, price_list, subscription=True)


PROFILES = {
    "amazon-bedrock": Profile(
        "Amazon Bedrock", "AWS_BEARER_TOKEN_BEDROCK", "aws", Api.BEDROCK, cloud=Cloud.BEDROCK,
        addresses={Api.BEDROCK: "https://bedrock-runtime.{AWS_REGION}.amazonaws.com"},
    ),
    "ant-ling": Profile("Ant Ling", "ANT_LING_API_KEY"),
    "anthropic": Profile("Anthropic", "ANTHROPIC_API_KEY", "anthropic", Api.ANTHROPIC),
    "azure": Profile(
        "Azure", "AZURE_OPENAI_API_KEY", "azure", RESPONSES, (CHAT,), Auth.API_KEY, Cloud.AZURE,
        addresses=dict.fromkeys((RESPONSES, CHAT), "{AZURE_OPENAI_ENDPOINT}"),
    ),
    "baseten": Profile("Baseten", "BASETEN_API_KEY", "baseten"),
    "cerebras": Profile("Cerebras", "CEREBRAS_API_KEY", "cerebras"),
    "cloudflare-ai-gateway": Profile("Cloudflare AI Gateway", "CLOUDFLARE_API_KEY", auth=Auth.CLOUDFLARE),
    "cloudflare-workers-ai": Profile("Cloudflare Workers AI", "CLOUDFLARE_API_KEY", "cloudflare"),
    "deepseek": Profile("DeepSeek", "DEEPSEEK_API_KEY", "deepseek"),
    "fireworks": Profile("Fireworks", "FIREWORKS_API_KEY", "fireworks", CHAT, (CHAT,)),
    "github-copilot": Profile(
        "GitHub Copilot", "COPILOT_GITHUB_TOKEN", "github-copilot", auth=Auth.BEARER, subscription=True
    ),
    "google": Profile("Google", "GEMINI_API_KEY GOOGLE_API_KEY", "google", Api.GEMINI),
    "google-ai-ultra": Profile(
        "Google AI Ultra", "", "google", Api.GEMINI, auth=Auth.BEARER, subscription=True,
        addresses={Api.GEMINI: "https://generativelanguage.googleapis.com/v1beta"},
    ),
    "google-vertex": Profile(
        "Google Vertex AI", "GOOGLE_CLOUD_API_KEY", "google", Api.GEMINI,
        auth=Auth.X_GOOG_API_KEY, cloud=Cloud.VERTEX,
        addresses={Api.GEMINI: "https://{GOOGLE_CLOUD_LOCATION}-aiplatform.googleapis.com"},
    ),
    "groq": Profile("Groq", "GROQ_API_KEY", "groq"),
    "huggingface": Profile("Hugging Face", "HF_TOKEN"),
    "kimi-coding": _plan("Kimi For Coding", "KIMI_API_KEY"),
    "meta": Profile("Meta", "META_API_KEY", "meta", RESPONSES),
    "minimax": Profile("MiniMax", "MINIMAX_API_KEY", "minimax", Api.ANTHROPIC),
    "minimax-cn": Profile("MiniMax (China)", "MINIMAX_CN_API_KEY", "minimax", Api.ANTHROPIC),
    "mistral": Profile(
        "Mistral", "MISTRAL_API_KEY", "mistral", addresses={CHAT: "https://api.mistral.ai/v1"}
    ),
    "moonshotai": Profile("Moonshot AI", "MOONSHOT_API_KEY", "moonshotai"),
    "moonshotai-cn": Profile("Moonshot AI (China)", "MOONSHOT_API_KEY", "moonshotai"),
    "nvidia": Profile("NVIDIA", "NVIDIA_API_KEY"),
    "openai": Profile("OpenAI", "OPENAI_API_KEY", "openai", RESPONSES, (CHAT,)),
    "openai-codex": Profile(
        "OpenAI Codex (ChatGPT login)", "", "openai", RESPONSES, subscription=True,
        addresses={RESPONSES: "https://chatgpt.com/backend-api/codex"},
    ),
    "opencode": Profile("OpenCode Zen", "OPENCODE_API_KEY"),
    "opencode-go": _plan("OpenCode Go", "OPENCODE_API_KEY"),
    "openrouter": Profile(
        "OpenRouter", "OPENROUTER_API_KEY", "openrouter", CHAT, (CHAT, RESPONSES), Auth.BEARER
    ),
    "qwen-token-plan": _plan("Qwen Token Plan Team", "QWEN_TOKEN_PLAN_TEAM_API_KEY QWEN_TOKEN_PLAN_API_KEY"),
    "qwen-token-plan-cn": _plan(
        "Qwen Token Plan Team (China)", "QWEN_TOKEN_PLAN_TEAM_CN_API_KEY QWEN_TOKEN_PLAN_CN_API_KEY"
    ),
    "qwen-token-plan-individual": _plan(
        "Qwen Token Plan Individual", "QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY QWEN_TOKEN_PLAN_API_KEY"
    ),
    "qwen-token-plan-individual-cn": _plan(
        "Qwen Token Plan Individual (China)",
        "QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY QWEN_TOKEN_PLAN_CN_API_KEY"
    ),
    "radius": Profile("Radius", "RADIUS_API_KEY", addresses={CHAT: "https://radius.pi.dev/v1"}),
    "together": Profile("Together", "TOGETHER_API_KEY", "together"),
    "typesafe": Profile("TypeSafe", "TYPESAFE_API_KEY", addresses={CHAT: "https://api.typesafe.ai/v1"}),
    "vercel-ai-gateway": Profile("Vercel AI Gateway", "AI_GATEWAY_API_KEY", None, Api.ANTHROPIC, (CHAT,)),
    "xai": Profile("xAI", "XAI_API_KEY", "x-ai", RESPONSES, (CHAT,)),
    "xiaomi": Profile("Xiaomi", "XIAOMI_API_KEY"),
    "xiaomi-token-plan-ams": _plan("Xiaomi Token Plan (Amsterdam)", "XIAOMI_TOKEN_PLAN_AMS_API_KEY"),
    "xiaomi-token-plan-cn": _plan("Xiaomi Token Plan (China)", "XIAOMI_TOKEN_PLAN_CN_API_KEY"),
    "xiaomi-token-plan-sgp": _plan("Xiaomi Token Plan (Singapore)", "XIAOMI_TOKEN_PLAN_SGP_API_KEY"),
    "zai": _plan("Z.AI Coding Plan", "ZAI_API_KEY", "zai"),
    "zai-coding-cn": _plan("Z.AI Coding Plan (China)", "ZAI_CODING_CN_API_KEY", "zhipuai"),
}  # fmt: skip

GENERIC_PROFILES = {
    "openai-compatible": Profile("Any OpenAI-compatible server"),
    "anthropic-compatible": Profile("Any Anthropic-compatible server", api=Api.ANTHROPIC),
}
"""Providers without an address or a key: each configured model brings its own."""

_MAKERS = (
    "anthropic", "openai", "google", "xai", "deepseek", "mistral",
    "moonshotai", "zai", "minimax", "meta", "xiaomi", "ant-ling",
)  # fmt: skip
LENDERS = tuple(dict.fromkeys((*_MAKERS, *PROFILES)))
"""The order in which providers are asked for the capabilities of a model on a custom channel."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_recipe(monkeypatch):
    """Return a function that runs a recipe's command line with torch, transformers and TRL mocked.

    It returns the trainer's arguments and the recipe's globals. The model's context length is
    `context_length`, and there is no GPU.
    """
    pytest.importorskip("datasets")

    def run_command(command, context_length=262_144):
        trainer = SimpleNamespace(train=lambda *_: None)

        def create_trainer(*arguments, train_dataset=None, **options):
            vars(trainer).update(options, arguments=arguments, dataset=train_dataset)
            return trainer

        def create_config(*_, **options):
            trainer.config = SimpleNamespace(process_index=0, world_size=1, **options)
            return trainer.config

        text_config = SimpleNamespace(max_position_embeddings=context_length)
        model_config = SimpleNamespace(get_text_config=lambda: text_config)
        modules = {
            "torch": {"cuda": SimpleNamespace(is_available=lambda: False)},
            "transformers": {
                "AutoConfig": SimpleNamespace(from_pretrained=lambda _: model_config),
                "TrainerCallback": object,
            },
            "trl": dict.fromkeys(["SFTTrainer", "GRPOTrainer"], create_trainer)
            | dict.fromkeys(["SFTConfig", "GRPOConfig"], create_config),
            "trl.models": {"unwrap_model_for_generation": None},
        }
        # `datasets` inspects torch and transformers if they are loaded, so only imports see them.
        with monkeypatch.context() as patch:
            for name, attributes in modules.items():
                patch.setitem(sys.modules, name, SimpleNamespace(**attributes))
            trainer.recipe = runpy.run_path(str(EXAMPLES / command.split()[0]))
        monkeypatch.setattr(sys, "argv", command.split())
        trainer.recipe["main"]()
        return trainer

    return run_command

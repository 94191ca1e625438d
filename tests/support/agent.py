"""Makes single tool calls as a workspace's main agent, through a real runtime."""

from clai_tui.demo.scripted_model import Say


class Puppet:
    def __init__(self, home):
        self.home = home
        self.settings()

    def settings(self, toml=""):
        """Keys of [agent]. The shell asks nothing unless they say otherwise."""
        shell = "" if "shell =" in toml else 'shell = "full"\n'
        self.folder = self.home.workspace(toml=f"[agent]\n{shell}{toml}")

    def begin(self, tool, /, **arguments):
        if not self.home.pid:
            self.home.start()
        self.home.model.on("go", Say(calls=[(tool, arguments)]), "done")
        return self.home.begin(new_chat=True)

    def result(self, run):
        self.run = self.home.wait(run)
        (result,) = [result for message in self.run.messages for result in message.results]
        return result

    def call(self, tool, /, **arguments):
        return self.result(self.begin(tool, **arguments))

    def sh(self, command, **arguments):
        return self.call("bash", command=command, **arguments).text

    def can(self, *commands):
        """Those of the commands that succeed."""
        script = "\n".join(f"({command}) >/dev/null 2>&1 && echo {n}" for n, command in enumerate(commands))
        return [commands[int(n)] for n in self.sh(script + "\ntrue").split()]

-- Names the workspace's file under the state folder's undo/. It means nothing on another machine.
ALTER TABLE workspaces ADD COLUMN undo_archive TEXT;

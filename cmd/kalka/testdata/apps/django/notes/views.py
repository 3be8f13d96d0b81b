"""Notes, written in the two ways that Django's own guide to CSRF gives: a form with
a hidden input, and a script that copies the cookie into a header."""
import json

from django.contrib.admin.views.decorators import staff_member_required
from django.forms import model_to_dict, modelform_factory
from django.http import JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from .models import Note

NoteForm = modelform_factory(Note, fields=["title", "text", "email"])


@staff_member_required
def page(request):
    form = NoteForm(request.POST or None)
    if form.is_valid():
        form.save()
        return redirect("/notes/")
    return render(request, "notes.html", {"form": form})


@staff_member_required
def note_list(request):
    return JsonResponse({"notes": list(Note.objects.values("id", "title"))})


@staff_member_required
def note(request, pk):
    found = get_object_or_404(Note, pk=pk)
    if request.method == "PUT":
        form = NoteForm(json.loads(request.body), instance=found)
        if not form.is_valid():
            return JsonResponse(form.errors, status=400)
        form.save()
    return JsonResponse(model_to_dict(found))


urlpatterns = [path("notes/", page), path("api/notes/", note_list), path("api/notes/<int:pk>/", note)]
